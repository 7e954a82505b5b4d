-- The kernels of each file on each GPU, counted by status.
--
-- kind: report
with counts as (
  select path, device, status, count(*) as kernels from checked group by all
)
select path, cast(sum(kernels) as bigint) as kernels, device,
       case when count(*) = 1 then min(status)
            else string_agg(concat(kernels, ' ', status), ', ' order by kernels desc, status) end as outcome
from counts
group by path, device
order by path, device;
