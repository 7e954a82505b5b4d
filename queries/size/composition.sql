-- What the inputs' bytes are, adding up to their size. Reads `size_files` and `size_components`.
--
-- kind: report
-- param: some_archs boolean = false -- Whether `--arch` left targets out.
with inputs as (
  select sum(file_size) as total, sum(host_file_size) as host, sum(device_file_size) as device
  from size_files
  where is_input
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
  select 1000002, 'host code and data', null, null, null, host from inputs
  union all
  select 1000003, 'total', null, images, size, total from inputs, listed
)
select component, kernels, images, size, file_size, 100.0 * file_size / total as file_pct
from parts, inputs
where file_size > 0
order by position;
