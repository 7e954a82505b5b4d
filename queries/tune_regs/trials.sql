-- Each kernel under each register cap that `cuxray tune-regs` built it with.
--
-- A trial is `pareto` if no other has both fewer spills and more occupancy, or one and as much of the
-- other. Where the block size is unknown, fewer registers stand for more occupancy.
--
-- kind: report
-- provides: tune_regs_trials
with lines as (
  select function_id, line, sum(bytes) as bytes from spill_sites where line is not null group by all
),
top_lines as (
  select function_id, first_value(line order by bytes desc, line) as spill_top_line from lines group by function_id
),
trials as (
  select k.*, spill_top_line, coalesce(occupancy_pct, -regs) as room, max_regs as cap, time_us, bound
  from (select * exclude (max_regs) from kernels) k
  join variants v on v.image_id = k.image_id
  left join top_lines t on t.function_id = k.function_id
  -- With several GPUs, the longest time counts.
  left join (select function_id, max(time_us) as time_us, arg_max(bound, time_us) as bound from estimates group by function_id) e
    on e.function_id = k.function_id
)
select path, arch, name, mangled, threads, cap, regs, stack, spill_instrs, spill_bytes, spill_exact, spill_top_line,
       blocks_per_sm, round(occupancy_pct, 1) as occupancy_pct, occupancy_limiter as limiter,
       coalesce(blocks_per_sm > 0, true)
         and room = max(room) over (partition by path, arch, mangled order by spill_bytes)
         and spill_bytes = min(spill_bytes) over (partition by path, arch, mangled order by room desc) as pareto,
       time_us, bound
from trials
order by path, arch, name, mangled, cap nulls last;
