-- What the inputs' bytes are, adding up to their size.
--
-- kind: report
-- param: some_archs boolean = false -- Whether `--arch` left targets out.
with owned as (
  -- What a package takes beyond its members.
  select *, case when is_package then greatest(stored_size - coalesce(members, 0), 0) end as own
  from size_files
  left join (select parent_id as package_id, sum(stored_size) as members from size_files group by parent_id) on package_id = file_id
),
sums as (
  select sum(file_size) filter (where is_input) as total, sum(host_file_size) filter (where is_input) as host,
         sum(device_file_size) filter (where is_input) as device,
         coalesce(sum(stored_size) filter (where hidden_by is not null and device_file_size > 0), 0) as hidden,
         coalesce(sum(stored_size) filter (where lacks_cuda), 0) as plain,
         coalesce(sum(own) filter (where kind = 'zip'), 0) as zip,
         coalesce(sum(own) filter (where kind not in ('zip', 'container')), 0) as archive,
         coalesce(sum(own) filter (where kind = 'container'), 0) as layer
  from owned
),
listed as (
  select sum(images) as images, sum(size) as size, coalesce(sum(file_size), 0) as in_images from size_components
),
-- Under two compressions these are estimates, which together may claim more than there is. Each gets what those before it leave.
others as (
  select total, images, size, unnest([1, 2, 3, 4, 5, 6, 7, 8]) as position,
         unnest([case when $some_archs then 'other targets' else 'fatbin headers' end, 'host code and data',
                 'CUDA files that later layers hide', 'files with no CUDA code', 'zip headers', 'archive headers',
                 'layer headers and other platforms', 'total']) as component,
         unnest([device - in_images, host - hidden - plain - zip - archive - layer,
                 least(hidden, host), least(plain, host - hidden), least(zip, host - hidden - plain),
                 least(archive, host - hidden - plain - zip), least(layer, host - hidden - plain - zip - archive), total]) as file_size
  from sums, listed
),
parts as (
  select min(position) as position, component, sum(kernels) as kernels, sum(images) as images,
         sum(size) as size, sum(file_size) as file_size, null as total
  from size_components
  group by component
  union all
  select 1000000 + position, component, null, case component when 'total' then images end,
         case component when 'total' then size end, file_size, total
  from others
)
select component, kernels, images, size, file_size, 100.0 * file_size / max(total) over () as file_pct
from parts
where file_size > 0
order by position;
