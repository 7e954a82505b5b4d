-- What the inputs' bytes are, adding up to their size.
--
-- kind: report
-- param: some_archs boolean = false -- Whether `--arch` left targets out.
with inputs as (
  select sum(file_size) as total, sum(host_file_size) as host, sum(device_file_size) as device
  from size_files
  where is_input
),
-- What a package takes beyond its members.
headers as (
  select coalesce(sum(own) filter (where kind = 'zip'), 0) as zip,
         coalesce(sum(own) filter (where kind = 'container'), 0) as container,
         coalesce(sum(own) filter (where kind not in ('zip', 'container')), 0) as other
  from (
    select kind, greatest(stored_size - coalesce(members, 0), 0) as own
    from size_files
    left join (select parent_id as package_id, sum(stored_size) as members from size_files group by parent_id) on package_id = file_id
    where is_package)
),
plain as (
  select coalesce(sum(stored_size) filter (where lacks_cuda), 0) as without_cuda,
         coalesce(sum(stored_size) filter (where hidden_by is not null and device_file_size > 0), 0) as hidden
  from size_files
),
claims (position, component, bytes) as (
  select 1000003, 'CUDA files that later layers hide', hidden from plain
  union all
  select 1000004, 'files with no CUDA code', without_cuda from plain
  union all
  select 1000005, 'zip headers', zip from headers
  union all
  select 1000006, 'archive headers', other from headers
  union all
  select 1000007, 'layer headers and other platforms', container from headers
),
-- Under two compressions these are estimates, which together may claim more than there is.
others as (
  select position, component,
         greatest(least(bytes, host - (sum(bytes) over (order by position) - bytes)), 0) as file_size
  from claims, inputs
),
listed as (
  select sum(images) as images, sum(size) as size, coalesce(sum(file_size), 0) as file_size from size_components
),
parts as (
  select min(position) as position, component, sum(kernels) as kernels, sum(images) as images,
         sum(size) as size, sum(file_size) as file_size
  from size_components
  group by component
  union all
  select 1000001, case when $some_archs then 'other targets' else 'fatbin headers' end, null, null, null, device - file_size
  from inputs, listed
  union all
  select 1000002, 'host code and data', null, null, null, host - (select sum(file_size) from others) from inputs
  union all
  select position, component, null, null, null, file_size from others
  union all
  select 1000008, 'total', null, images, size, total from inputs, listed
)
select component, kernels, images, size, file_size, 100.0 * file_size / total as file_pct
from parts, inputs
where file_size > 0
order by position;
