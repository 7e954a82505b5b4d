-- Loops that load or store through pointers whose memory space the compiler could not tell.
--
-- These resolve their space at run time, and are slower than direct shared or global accesses. Keep
-- the two kinds of pointer apart, or tell the compiler with __builtin_assume(__isGlobal(p)).
--
-- kind: report
-- param: top bigint = 20 -- How many kernels to list.
select name, arch, count(*) as in_loops,
       first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from instructions
where opcode in ('LD', 'ST') and loop_depth > 0
group by function_id, name, arch
order by in_loops desc, name, arch, function_id
limit $top;
