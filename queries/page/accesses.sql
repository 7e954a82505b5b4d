-- The shared and global accesses of each kernel, like ones together and the most wasteful first.
--
-- kind: report
select function_id, min(pc) as pc, source_file, line, space, opcode, width, loop_depth,
       per_request, ideal, unknown_cause, count(*) as instrs
from accesses
where unknown_cause is distinct from 'idle'
group by function_id, source_file, line, space, opcode, width, loop_depth, per_request, ideal, unknown_cause
order by function_id, coalesce(per_request / ideal, 1) desc, loop_depth desc nulls last, pc, space;
