-- The facts of every kernel that need no instruction decoded.
--
-- kind: report
-- provides: report_facts
select function_id, image_id, path, arch, name, mangled, template, regs, stack, smem, smem_dynamic, barriers,
       threads, max_threads, uses_setmaxnreg, blocks_per_sm, occupancy_pct, occupancy_limiter, code_size,
       spill_bytes, spill_stores, spill_loads, spill_store_bytes, spill_load_bytes, spill_exact,
       smem + coalesce(smem_dynamic, 0) as smem_total,
       -- What-ifs need some block size.
       coalesce(threads, least(256, max_block_size(launch_arch, regs))) as block,
       launch_limits, block_shape, grid_shape, cluster_size, launch_error, launch_arch, launches, duration_ns, share_pct
from kernels left join function_times using (function_id);
