-- The variants that run, for people to read. The frontier shows only where there is no time.
--
-- kind: report
-- param: top bigint = null -- How many variants of each kernel to list.
select rank, case when count(*) over (partition by image_id, template, device) > 1 then name else template end as name,
  arch, device, nullif(defines, '') as variant,
  case when count(*) over (partition by defines, mangled, arch, device) > 1 or defines = '' then path end as path,
  nanoseconds(cast(1000 * time_us as bigint)) as time,
  100 * time_us / max(time_us) over (partition by template, arch, device) as chart, bound,
  regs, spill_bytes as spills, smem + coalesce(smem_dynamic, 0) as smem, occupancy_pct as occupancy, bank_ways as ways, uncoalesced,
  case when time_us is null then pareto end as frontier
from tune_variants
where rank <= coalesce($top, rank)
order by template, arch, device, rank;
