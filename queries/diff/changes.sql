-- One row for each thing that differs between the two kernels of a pair.
--
-- Only kernels whose code changed are decoded. Reads `diff_kernels` and `diff_pairs`;
-- `cuxray diff` keeps these rows as `diff_changes`.
--
-- kind: diff
-- param: fast boolean = false -- Decode no instruction.
with
changed as (select * from diff_pairs where is_code_changed and not $fast),
old_decoded as (
  select function_id, instrs, pressure_peak, loop_spill_instrs from old.kernels
  where image_id in (select old_image_id from changed) and function_id in (select old_id from changed)
),
new_decoded as (
  select function_id, instrs, pressure_peak, loop_spill_instrs from new.kernels
  where image_id in (select new_image_id from changed) and function_id in (select new_id from changed)
),
same_size as (select * from changed where is_same_size),
-- `dataflow_hash` is the costliest column here, and can only be equal where the length is.
same_length as (
  select old_id, new_id from same_size
  join old.kernels o on o.image_id = old_image_id and o.function_id = old_id
  join new.kernels n on n.image_id = new_image_id and n.function_id = new_id
  where o.instrs = n.instrs
),
old_dataflow as (
  select function_id, dataflow_hash from old.kernels
  where image_id in (select old_image_id from same_size) and function_id in (select old_id from same_length)
),
new_dataflow as (
  select function_id, dataflow_hash from new.kernels
  where image_id in (select new_image_id from same_size) and function_id in (select new_id from same_length)
),
-- `worse` is the sign of a regression.
metrics (metric, position, worse, is_headline) as (
  values ('regs', 1, 1, true), ('stack', 2, 1, true), ('smem', 3, 1, true),
    ('spill_bytes', 4, 1, true), ('spill_instrs', 5, 1, false), ('spill_stores', 6, 1, false),
    ('spill_loads', 7, 1, false), ('loop_spill_instrs', 8, 1, true), ('shared_spill_bytes', 9, 1, true),
    ('pressure_peak', 10, 1, true), ('occupancy_pct', 11, -1, true), ('max_threads', 12, 0, true),
    ('barriers', 13, 0, true), ('param_size', 14, 0, true), ('instrs', 15, 0, true), ('code_size', 16, 0, false)
),
measured as (
  select pair_id, is_code_changed, o.spill_exact and n.spill_exact as is_exact,
    -- In the order of `metrics`.
    unnest(generate_series(1, 16)) as position,
    unnest([o.regs, o.stack, o.smem, o.spill_bytes, o.spill_instrs, o.spill_stores, o.spill_loads,
      od.loop_spill_instrs, o.shared_spill_bytes, od.pressure_peak, o.occupancy_pct, o.max_threads,
      o.barriers, o.param_size, od.instrs, o.code_size]) as old,
    unnest([n.regs, n.stack, n.smem, n.spill_bytes, n.spill_instrs, n.spill_stores, n.spill_loads,
      nd.loop_spill_instrs, n.shared_spill_bytes, nd.pressure_peak, n.occupancy_pct, n.max_threads,
      n.barriers, n.param_size, nd.instrs, n.code_size]) as new
  from diff_pairs
  join diff_kernels o on o.side = 'old' and o.function_id = old_id
  join diff_kernels n on n.side = 'new' and n.function_id = new_id
  left join old_decoded od on od.function_id = old_id
  left join new_decoded nd on nd.function_id = new_id
),
numbers as (
  select pair_id, metric, m.position, is_headline, old, new,
    coalesce(worse * (new - old) > 0, false) as regression,
    case when metric like '%spill%' and not is_exact then 'estimate' end as note
  from measured join metrics m on m.position = measured.position
  where old is distinct from new
),
events as (
  select pair_id,
    case
      when old_id is null then 'added'
      when new_id is null then 'removed'
      when is_code_changed then 'code_hash'
      when o.match_key <> n.match_key then 'renamed'
      when o.arch <> n.arch then 'arch'
    end as metric,
    0 as position, true as is_headline, null as old, null as new, false as regression,
    case
      when is_code_changed and o.match_key <> n.match_key then 'other parameters'
      when o.arch <> n.arch then 'was ' || o.arch
      when od.dataflow_hash = nd.dataflow_hash then 'same but for register names'
    end as note
  from diff_pairs
  left join diff_kernels o on o.side = 'old' and o.function_id = old_id
  left join diff_kernels n on n.side = 'new' and n.function_id = new_id
  left join old_dataflow od on od.function_id = old_id
  left join new_dataflow nd on nd.function_id = new_id
)
select path, name, old_name, arch, metric, old, new, new - old as delta, regression, note,
  p.pair_id, mangled, position, is_headline,
  -- Regressions first, and among them those that spill more.
  cast(dense_rank() over (order by severity desc, name, arch, p.pair_id) as bigint) as rank
from (
  select *, max(case
      when regression and metric = 'loop_spill_instrs' then 2e9 + new - old
      when regression and metric = 'spill_bytes' then 1e9 + new - old
      when regression then abs(new - old)
      when metric in ('added', 'removed') then -2
      when position = 0 then -1
      else 0
    end) over (partition by pair_id) as severity
  from (select * from numbers union all select * from events where metric is not null)
) c
join diff_pairs p on p.pair_id = c.pair_id;
