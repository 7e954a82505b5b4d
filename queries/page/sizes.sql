-- The bytes of each file that holds CUDA code, by target, template and function.
--
-- A member of a wheel counts as it is once installed.
-- A name in brackets stands for bytes that no listed function owns.
--
-- kind: report
-- param: filter text = null -- Only functions whose name matches this regex.
with owned as (
  select path, arch, template, name, sum(size) as size, sum(file_size) as file_size
  from functions
  where $filter is null or name ~ $filter or mangled ~ $filter
  group by path, arch, template, name
),
stored as (
  select path, arch, size, file_size from images
  union all
  select path, arch, -size, -file_size from owned
),
hosts as (
  select path, host_file_size, device_file_size - in_images as headers
  from files join (select file_id, sum(file_size) as in_images from images group by file_id) using (file_id)
),
parts as (
  select * from owned
  union all
  select path, arch, '[tables, debug info, other]', null, sum(size), sum(file_size) from stored group by path, arch
  union all
  select path, '[headers, other]', null as template, null as name, headers as size, headers as file_size from hosts
  union all
  select path, '[host code]', null as template, null as name, host_file_size as size, host_file_size as file_size from hosts
)
select path, coalesce(arch, '[unknown target]') as arch, template, name, size, file_size
from parts
where size > 0 or file_size > 0
order by path, arch, template, name;
