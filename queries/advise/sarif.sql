-- The rows of `advice` with their SARIF levels. Advice is never an error, which would fail a pull request.
--
-- kind: report
select *, case severity when 'low' then 'note' else 'warning' end as level
from advice
order by rank, score desc, rule, pc, line;
