-- One kernel's trials for people: caps that give the same registers and spills share a row.
--
-- kind: report
-- param: mangled text -- The kernel's symbol.
-- param: arch text -- Its target.
select string_agg(coalesce(cast(cap as text), 'none'), ', ' order by cap nulls last) as caps,
       regs, spill_bytes,
       -- The times take the room of these.
       case when min(time_us) is null then spill_instrs end as spill_instrs, min(spill_top_line) as top_line,
       case when min(time_us) is null then blocks_per_sm end as blocks_per_sm, occupancy_pct,
       case when min(time_us) is null then occupancy_pct end as chart, pareto as frontier,
       nanoseconds(cast(1000 * min(time_us) as bigint)) as time, arg_min(bound, time_us) as bound
from tune_regs_trials
where mangled = $mangled and arch = $arch
group by regs, spill_bytes, spill_instrs, blocks_per_sm, occupancy_pct, pareto
order by regs, spill_bytes desc, spill_instrs desc;
