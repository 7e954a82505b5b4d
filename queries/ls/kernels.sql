-- Every kernel with its resources.
--
-- kind: report
select name, arch, regs, smem, stack, spill_bytes, code_size, path
from kernels
order by file_id, name, arch, function_id;
