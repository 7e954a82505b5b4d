-- The totals of a Triton cache.
--
-- Reads `triton_variants` and `triton_actions`, the rows of `triton/variants` and `triton/actions`.
--
-- kind: report
select count(*) as kernels,
       count(n_actions) as with_findings,
       count(distinct name) as fusions,
       count(*) filter (where spill_bytes > 0) as spilling_variants,
       count(*) filter (where has_sidecar) as smem_from_metadata
from triton_variants left join triton_actions using (function_id);
