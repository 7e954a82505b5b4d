-- The kernels of the JSON of `triton`.
--
-- Reads `triton_variants`, the rows of `triton/variants`.
--
-- kind: report
select name as kernel, kind, smem_dynamic as shared_bytes, threads, round(occupancy_pct, 1) as occupancy_pct,
       occupancy_limiter as limiter, spill_bytes > 0 as spills, arch, regs, spill_bytes, num_stages, path
from triton_variants
order by spill_bytes desc nulls last, name, function_id;
