-- The kernels that spill, worst first.
--
-- A spill turns a register access into a memory access. Raise the register cap or shorten live
-- ranges; `spill_sites` says where. `spill_exact` is false where the toolkit left no marks.
--
-- kind: report
-- param: top bigint = 20 -- How many kernels to list.
select name, arch, regs, spill_bytes, spill_instrs, spill_exact, path
from kernels
where spill_bytes > 0
order by spill_bytes desc, name, arch, function_id
limit $top;
