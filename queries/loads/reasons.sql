-- Why kernels are not native on each GPU: the gravest status first, and its three commonest reasons.
--
-- kind: report
with ranked as (
  select device, status, reason, min(place) as place, sum(kernels) as kernels,
         row_number() over (partition by device, status order by sum(kernels) desc, reason) as rank
  from load_groups
  where status <> 'native'
  group by device, status, reason
)
select device, status, sum(kernels) as kernels,
       case count(*) when 1 then min(reason) else concat('(', count(*), ' other reasons)') end as reason
from ranked
group by device, status, least(rank, 4)
order by min(place), array_position(['missing', 'driver_too_old', 'cannot_launch', 'stub', 'unknown', 'not_guaranteed', 'jit'], status), min(rank);
