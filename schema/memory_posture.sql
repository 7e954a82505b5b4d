-- One row per function: how it uses global memory, weighed by loop depth. Bytes are those that threads ask
-- for, so caches can only raise the true intensity.
--
-- lacks: machine_code
-- none: unit, reuse, load_pct, vectorized_pct, read_only_pct, streaming_pct, coherent_pct
create table memory_posture (
  -- The function.
  function_id bigint not null references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The image's target, such as `sm_90a` or `compute_80`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- Operations per global byte. NULL if there are no such bytes, or descriptors hold the sizes (TMA, tcgen05).
  flops_per_byte double,
  -- Where most operations run: `tensor`, `fp8` (tensor cores at that rate), `fp64`, `fp16` or `fp32`. NULL if there are none.
  unit text check (unit in ('tensor', 'fp8', 'fp64', 'fp16', 'fp32')),
  -- Bytes read from shared memory for each byte read from global memory.
  reuse double,
  -- The share of global bytes that are loaded, and not stored.
  load_pct double,
  -- The share that moves 8 bytes or more at a time for each thread.
  vectorized_pct double,
  -- The share that takes the read-only path (`__ldg`, `const __restrict__`).
  read_only_pct double,
  -- The share that is marked as not worth keeping in a cache.
  streaming_pct double,
  -- The share that is volatile or ordered.
  coherent_pct double,
  -- `memory` or `compute`, on no GPU in particular; `what_if` says it for each.
  bound text check (bound in ('memory', 'compute')),
  -- In `bound`: `medium` if one side outweighs the other threefold, else `low`.
  confidence text check (confidence in ('medium', 'low'))
) as
with marked as (
  select *, category in ('global_load', 'global_store', 'global_atomic', 'async_copy', 'tma') as is_global,
    weight * width as bytes
  from instruction_weights
), sums as (
  select function_id, image_id, path, arch, name, mangled,
    bool_or(is_global and width is null) as bytes_unknown,
    bool_or(flops is null) as flops_unknown,
    sum(weight * flops) as flops,
    sum(weight * coalesce(flops, 1024)) filter (where category = 'tensor') as tensor,
    sum(weight * coalesce(flops, 1024)) filter (where is_fp8) as fp8,
    sum(weight * flops) filter (where category = 'fp64') as fp64,
    sum(weight * flops) filter (where category = 'fp16') as fp16,
    sum(weight * flops) filter (where category = 'fp32') as fp32,
    sum(bytes) filter (where is_global) as bytes,
    sum(bytes) filter (where category in ('global_load', 'async_copy')) as loaded,
    sum(bytes) filter (where category = 'shared_load') as shared,
    sum(bytes) filter (where is_global and width >= 8) as vectorized,
    sum(bytes) filter (where detail = 'read_only') as read_only,
    sum(bytes) filter (where detail = 'streaming') as streaming,
    sum(bytes) filter (where detail = 'coherent') as coherent,
    coalesce(sum(cost) filter (where is_global), 0) / sum(cost) as memory_share
  from marked
  group by all
), known as (
  select *, case when not bytes_unknown then bytes end as total from sums
)
select function_id, image_id, path, arch, name, mangled,
  case when not flops_unknown then round(flops / total, 3) end as flops_per_byte,
  case nullif(greatest(tensor, fp64, fp16, fp32), 0)
    when tensor then case when 2 * fp8 > tensor then 'fp8' else 'tensor' end
    when fp64 then 'fp64' when fp16 then 'fp16' when fp32 then 'fp32' end as unit,
  case when not bytes_unknown then round(coalesce(shared, 0) / loaded, 2) end as reuse,
  round(100 * coalesce(loaded, 0) / total, 1) as load_pct,
  round(100 * coalesce(vectorized, 0) / total, 1) as vectorized_pct,
  round(100 * coalesce(read_only, 0) / total, 1) as read_only_pct,
  round(100 * coalesce(streaming, 0) / total, 1) as streaming_pct,
  round(100 * coalesce(coherent, 0) / total, 1) as coherent_pct,
  -- A byte from DRAM costs twice what `cost` charges.
  case when memory_share >= 1 / 3.0 then 'memory' else 'compute' end as bound,
  case when memory_share between 1 / 7.0 and 0.6 or bytes_unknown then 'low' else 'medium' end as confidence
from known;
