-- The bytes of each file that holds CUDA code, by target, template and function.
--
-- A member of a wheel counts what it costs once zipped.
-- A name in brackets stands for bytes that no listed function owns.
--
-- kind: report
-- param: filter text = null -- Only functions whose name matches this regex.
with placed as (
  select image_id, file_id, path, arch, size, file_size as unzipped, coalesce(stored_size, file_size) as stored_size
  from images
  where assembled_with is null
),
owned as (
  select f.path, f.arch, template, name, sum(f.size) as size,
         sum(cast(cast(file_size as double) * stored_size / unzipped as bigint)) as file_size
  from placed join functions f using (image_id)
  where $filter is null or name ~ $filter or mangled ~ $filter
  group by f.path, f.arch, template, name
),
stored as (
  select path, arch, size, stored_size as file_size from placed
  union all
  select path, arch, -size, -file_size from owned
),
hosts as (
  select f.path, f.host_file_size, f.device_file_size - unzipped as headers,
         -- A static library in a wheel is zipped as a whole.
         case when f.stored_size = 0 and parent.kind in ('archive', 'profile') then f.file_size
              else cast(f.stored_size * coalesce(cast(parent.stored_size as double) / parent.file_size, 1) as bigint)
         end - in_images as rest
  from files f
  join (select file_id, sum(unzipped) as unzipped, sum(stored_size) as in_images from placed group by file_id) i
    on i.file_id = f.file_id
  left join files parent on parent.file_id = f.parent_id
),
parts as (
  select * from owned
  union all
  select path, arch, '[tables, debug info, other]', null, sum(size), sum(file_size) from stored group by path, arch
  union all
  select path, '[headers, other]', null as template, null as name, headers as size, headers as file_size from hosts
  union all
  select path, '[host code]', null as template, null as name, host_file_size as size, greatest(rest - headers, 0) as file_size from hosts
)
select path, coalesce(arch, '[unknown target]') as arch, template, name, size, file_size
from parts
where size > 0 or file_size > 0
order by path, arch, template, name;
