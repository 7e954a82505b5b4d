-- How often warps executed each instruction, in all the launches that were measured.
--
-- kind: report
select function_id, pc, sum(executed) as executed
from samples
where function_id is not null and executed is not null
group by function_id, pc
order by function_id, pc;
