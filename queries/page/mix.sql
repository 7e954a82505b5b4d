-- The instructions of each kernel by category.
--
-- kind: report
select function_id, category, sum(instrs) as instrs, sum(loop_instrs) as loop_instrs
from instruction_mix
group by function_id, category
order by function_id, instrs desc, category;
