-- The variants that run, the fastest of each kernel first.
--
-- kind: report
select function_id, rank, v.template, v.name, v.arch, device, coalesce(nullif(defines, ''), v.path) as defines, time_us, bound,
       v.regs, v.spill_bytes, v.smem + coalesce(v.smem_dynamic, 0) as smem_total, v.occupancy_pct, bank_ways, pareto
from tune_variants as v join page_kernels as k on k.image_id = v.image_id and k.mangled = v.mangled
where rank is not null
order by v.template, v.arch, device, rank;
