-- Kernels whose loops use local memory for other reasons than spills.
--
-- An array that is indexed by a run-time value cannot stay in registers. Unroll the loop that
-- indexes it, or move it to shared memory.
--
-- kind: report
-- param: top bigint = 20 -- How many kernels to list.
with uses as (
  select function_id, count(*) as in_loops,
         first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
  from instructions
  where opcode in ('LDL', 'STL') and not is_spill and loop_depth > 0
  group by function_id
)
select name, arch, stack, in_loops, source_file, line
from kernels
join uses using (function_id)
where stack > 0 or stack is null
order by in_loops desc, name, arch, function_id
limit $top;
