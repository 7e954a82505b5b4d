-- The findings as an editor's diagnostics, the strongest first.
--
-- `kernel_line` places a finding in an inlined header at its call in the function too.
--
-- kind: report
select findings.*, kernel_line, severity = 'low' as is_minor
from findings
left join (
  select function_id as owner_id, pc as own_pc, kernel_line from instructions where subroutine is null
) on owner_id = function_id and own_pc = pc
-- As in `advise`, a fix that saves no time is not worth a mention.
where score is distinct from 0 or time_us is null
order by score desc, function_id, rule, pc;
