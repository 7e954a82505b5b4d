-- The source lines that a page quotes: those with code, and their neighbours.
--
-- kind: report
select distinct source_file, line + step as line
from line_pressure cross join generate_series(-1, 1) as steps(step)
where line is not null
order by source_file, line;
