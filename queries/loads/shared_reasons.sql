-- Why kernels are not native, for many GPUs at once: the three commonest reasons for each status.
--
-- `kernels` is the most on any one of the GPUs.
--
-- kind: report
with counted as (
  select status, reason, device, place, sum(kernels) as kernels from load_groups where status <> 'native' group by all
), ranked as (
  select status, reason, least(4, row_number() over (partition by status order by sum(kernels) desc, reason)) as rank
  from counted
  group by status, reason
), named as (
  select status, rank, case count(*) when 1 then min(reason) else concat('(', count(*), ' other reasons)') end as reason
  from ranked
  group by status, rank
), placed as (
  select status, rank, device, min(place) as place, sum(kernels) as kernels,
         array_position(device_archs('all'), device) as nth
  from counted join ranked using (status, reason)
  group by status, rank, device
), runs as (
  select status, rank, min(place) as place, max(kernels) as kernels,
         string_agg(device, ', ' order by nth) as listed, count(*) as length,
         concat(first_value(device order by nth), '–', last_value(device order by nth)) as span
  from (
    -- Architectures that follow each other make a range, and a product stands alone.
    select *, coalesce(nth - row_number() over (partition by status, rank order by nth), 0 - place) as run
    from placed
  )
  group by status, rank, run
)
select status, string_agg(case when length > 2 then span else listed end, ', ' order by place) as devices,
       max(kernels) as kernels, reason
from (select * from runs join named using (status, rank)) join load_marks using (status)
group by status, gravity, rank, reason
order by gravity, rank;
