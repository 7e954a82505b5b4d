-- The table of kernels.
--
-- Reads `page_kernels`, the rows of `page/worst` or `page/advised`.
--
-- kind: report
select function_id, is_shown, path, arch, name, regs, stack, smem_total, barriers, threads, block,
       spill_bytes, spill_exact, code_size
from page_kernels
order by place;
