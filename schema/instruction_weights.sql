-- The rows of `instruction_counts`, weighed by how often they run and what they cost. Slow paths, and PTX
-- that comes with machine code, are left out. The weights are estimates, good for ranking only.
--
-- lacks: machine_code
-- scans: once
-- none: detail, idiom, width, pc
create table instruction_weights (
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
  -- The name with template arguments folded to `<…>` and no parameters.
  template text not null,
  -- As in `instruction_counts`.
  loop_id bigint,
  -- Likewise, but a loop that only waits does not count.
  loop_depth bigint,
  -- As in `instruction_counts`.
  category text not null check (category in ('fp32', 'fp16', 'fp64', 'integer', 'convert', 'sfu', 'tensor', 'global_load', 'global_store', 'global_atomic', 'shared_load', 'shared_store', 'shared_atomic', 'local_load', 'local_store', 'constant', 'texture', 'async_copy', 'tma', 'warp', 'barrier', 'sync', 'branch', 'exit', 'move', 'other', 'unknown')),
  -- Likewise.
  detail text check (detail in ('fma', 'max', 'exp', 'scalar', 'wgmma', 'read_only', 'streaming', 'coherent', 'generic', 'shuffle', 'poll', 'grid_wait', 'diverge', 'back_edge')),
  -- Likewise.
  idiom text check (idiom in ('spill', 'indexed_local', 'float_via_double', 'lone_wgmma', 'before_grid_wait', 'adjacent_load')),
  -- Likewise.
  width bigint,
  -- Likewise.
  flops bigint,
  -- Likewise.
  instrs bigint not null,
  -- `instrs`, times their `runs`, or else times 8 for each loop around them.
  weight double,
  -- `weight`, times their `unit_cycles`.
  cost double,
  -- As in `instruction_counts`.
  pc bigint,
  -- Likewise.
  source_file text,
  -- Likewise.
  line bigint,
  -- Likewise.
  is_fp8 boolean
) as
with depths as (
  select * exclude (loop_depth), loop_depth - cast(role = 'wait' as bigint) as loop_depth
  from instruction_counts
  where not beside_sass and role <> 'slow_path'
), weights as (
  select *, instrs * coalesce(runs, loop_weight(loop_depth)) as weight from depths
)
select *, weight * unit_cycles(category, width, flops, sm) as cost from weights;
