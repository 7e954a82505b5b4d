-- The totals of a Triton cache.
--
-- Reads `triton_variants`, the rows of `triton/variants`.
--
-- kind: report
select count(*) as kernels,
       count(*) filter (where spill_bytes > 0 or blocks_per_sm = 0) as with_findings,
       count(distinct name) as fusions,
       count(*) filter (where spill_bytes > 0) as spilling_variants,
       count(*) filter (where has_sidecar) as smem_from_metadata
from triton_variants;
