-- Each file on each GPU: the mark of all its kernels, or in small letters the two gravest among them.
--
-- kind: report
with counts as (
  select path, device, status, sum(kernels) as kernels from load_groups group by all
)
select dense_rank() over (order by path) as "#", path, sum(kernels) as kernels, device,
       case when count(*) = 1 then min(mark)
            else left(replace(string_agg(lower(mark), '' order by gravity), '✓', ''), 2) end as outcome
from counts join load_marks using (status)
group by path, device
order by path, device;
