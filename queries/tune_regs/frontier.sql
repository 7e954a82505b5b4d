-- One kernel's trials for people: caps that give the same registers and spills share a row.
--
-- It reads `trials`: the rows of `tune_regs/trials.sql`.
--
-- kind: report
-- param: mangled text -- The kernel's symbol.
-- param: arch text -- Its target.
select string_agg(coalesce(cast(cap as text), 'none'), ', ' order by cap nulls last) as caps,
       regs, spill_bytes, spill_instrs, min(spill_top_line) as top_line, blocks_per_sm, occupancy_pct,
       bar(occupancy_pct, 10) as chart, case when pareto then '●' else '' end as frontier
from trials
where mangled = $mangled and arch = $arch
group by regs, spill_bytes, spill_instrs, blocks_per_sm, occupancy_pct, pareto
order by regs, spill_bytes desc, spill_instrs desc;
