-- Kernels that call a subroutine to divide 64-bit integers.
--
-- The subroutine runs dozens of instructions. The usual cause is index arithmetic in size_t or
-- int64_t. Use 32 bits where they suffice, or make the divisor a constant.
--
-- kind: report
-- param: top bigint = 20 -- How many kernels to list.
with steps as (
  select function_id, name, arch, pc, opcode, target_pc, subroutine, loop_depth, source_file, line
  from instructions
  where opcode = 'CALL' or subroutine ~ '__cuda_sm\d+_(div|rem)_[su]64$'
)
select call.name, call.arch, count(*) as calls, count(*) filter (where call.loop_depth > 0) as in_loops,
       first_value(call.source_file order by call.pc) as source_file, first_value(call.line order by call.pc) as line
from steps call
join steps entry on entry.function_id = call.function_id and entry.pc = call.target_pc
where call.opcode = 'CALL' and entry.subroutine ~ '__cuda_sm\d+_(div|rem)_[su]64$'
group by call.function_id, call.name, call.arch
order by in_loops desc, calls desc, call.name, call.arch, call.function_id
limit $top;
