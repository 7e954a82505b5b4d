-- The kernels that ran, for people to read.
--
-- kind: report
select rank as "#", nanoseconds(duration_ns) as time, round(share_pct, 1) || '%' as share, share_pct as chart, launches,
  case when count(nullif(op, name)) over () > 0 then coalesce(nullif(op, name), '') end as op, name,
  case when count(occupancy_pct) over () > 0 then coalesce(round(occupancy_pct, 1) || '%', '') end as occupancy,
  case when min(match) over () <> max(match) over () then replace(match, 'exact', '') end as match
from hot_kernels
order by rank;
