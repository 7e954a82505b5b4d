-- The kernels of each file on each GPU, counted by status.
--
-- Where all files are in one archive, its name is left out.
--
-- kind: report
with counts as (
  select path, device, status, sum(kernels) as kernels,
         min(split_part(path, '!', 1)) over () = max(split_part(path, '!', 1)) over () as is_one_archive
  from load_groups
  group by path, device, status
)
select case when is_one_archive then substr(path, strpos(path, '!') + 1) else path end as path,
       sum(kernels) as kernels, device,
       case when count(*) = 1 then min(status)
            else string_agg(concat(kernels, ' ', status), ', ' order by kernels desc, status) end as outcome
from counts
group by counts.path, is_one_archive, device
order by 1, device;
