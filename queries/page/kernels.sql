-- The table of kernels: those with detail and then the others, each part from the longest or the worst.
--
-- kind: report
-- param: carveout bigint = null -- The preferred shared-memory carve-out, in KiB.
select function_id, is_shown, path, arch, name, case when is_shown then mangled end as mangled,
       regs, stack, smem_total, barriers, launch_limits, threads, block, launch_error is null as can_launch,
       spill_bytes, spill_exact, code_size, launches, duration_ns, share_pct
from page_kernels
order by is_shown desc, duration_ns desc, can_launch, spill_bytes desc nulls last,
         occupancy(launch_arch, regs, block, smem_total, barriers, $carveout, launch_limits), regs desc nulls last, place;
