-- One row per reason for which a function's warps probably wait, if it makes up a tenth of its weighed cost.
--
-- lacks: machine_code
create table likely_stalls (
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
  -- `memory_dependency` (on loads into registers), `memory_throttle` (queues full of stores, copies, atomics
  -- and shared accesses), `local_memory`, `barrier` or `math_throttle` (tensor, SFU and FP64 units).
  stall text check (stall in ('memory_dependency', 'memory_throttle', 'local_memory', 'barrier', 'math_throttle')),
  -- The share of the function's weighed cost that lies in such instructions.
  cost_pct double,
  -- How many of them there are.
  instrs bigint,
  -- `medium` from a share of 40%, else `low`. Other warps may hide any of these.
  confidence text check (confidence in ('medium', 'low'))
) as
with causes as (
  select function_id, image_id, path, arch, name, mangled,
    case
      when category in ('global_load', 'texture') then 'memory_dependency'
      when category in ('local_load', 'local_store') then 'local_memory'
      when category like 'global%' or category like 'shared%' or category in ('async_copy', 'tma') then 'memory_throttle'
      when category = 'barrier' or detail = 'poll' then 'barrier'
      when category in ('tensor', 'sfu', 'fp64') then 'math_throttle'
    end as stall,
    sum(cost) as cost, sum(instrs) as instrs
  from instruction_weights
  group by all
), shares as (
  select *, round(100 * cost / sum(cost) over (partition by function_id, image_id, path, arch, name, mangled), 1) as cost_pct
  from causes
)
select *, case when cost_pct >= 40 then 'medium' else 'low' end as confidence
from shares
where stall is not null and cost_pct >= 10;
