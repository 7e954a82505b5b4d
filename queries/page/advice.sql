-- The findings with most impact, and all those of the kernels that get a page.
--
-- kind: report
-- param: most bigint = 5000 -- How many findings to keep, besides those kernels'.
with placed as (
  select *, row_number() over (order by impact desc nulls last, function_id, rule, pc) as nth, count(*) over () as total
  from advice
)
select function_id, name, arch, rule, severity, impact as score, evidence, suggestion, speedup, pc, source_file, line, total
from placed left join (select function_id, is_shown from page_kernels) using (function_id)
where nth <= $most or is_shown
order by nth;
