-- The rows of `diff_figures`, for people to read.
--
-- kind: diff
select case position when 1 then name else '' end as kernel,
  case position when 1 then target else '' end as arch,
  metric,
  regexp_replace(cast(round(was, 1) as text), '\.0$', '') as old,
  regexp_replace(cast(round(became, 1) as text), '\.0$', '') as new,
  case when became <> was then
    concat(case when became > was then '+' end, regexp_replace(cast(round(became - was, 1) as text), '\.0$', ''))
  else '' end as change
from (select pair_id, position, name, arch as target, metric, old as was, new as became from diff_figures)
where position = 1 or was is not null or became is not null
order by name, target, pair_id, position;
