-- Atomics that are a loop around compare-and-swap.
--
-- Such a loop repeats whenever another thread came first, so it is slow under contention. Besides
-- those written by hand, the compiler makes one for each atomic that the target lacks.
--
-- kind: report
-- param: top bigint = 20 -- How many rows to give.
select name, arch, space, count(distinct loop_id) as loops,
       first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from instructions
where opcode in ('ATOM', 'ATOMG', 'ATOMS') and modifiers like '%CAS%' and loop_depth > 0
group by function_id, name, arch, space
order by loops desc, name, arch, space, function_id
limit $top;
