-- How often warps would execute each instruction, and its estimated share of their time.
--
-- kind: report
select function_id, pc, executed, round(share_pct, 2) as share_pct
from executions
where executed is not null
order by function_id, pc;
