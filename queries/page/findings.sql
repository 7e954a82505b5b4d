-- What is worth fixing, the most costly first.
--
-- kind: report
select function_id, name, arch, rule, severity, score, evidence, suggestion, speedup, pc, source_file, line
from findings
order by score desc nulls last, function_id, rule, pc;
