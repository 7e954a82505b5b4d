-- The bytes of the inputs by file, target, template and function, as `cuxray size` counts them.
--
-- A name in brackets stands for bytes that no listed function owns.
--
-- kind: report
-- param: filter text = null -- Only functions whose name matches this regex.
-- param: some_archs boolean = false -- Whether `--arch` left targets out.
with owned as (
  select library_id, i.arch, template, name, bool_or(is_kernel) as is_kernel,
         sum(f.size) as size, sum(cast(f.file_size * scale as bigint)) as file_size
  from size_images i join functions f using (image_id)
  where $filter is null or name ~ $filter or mangled ~ $filter
  group by library_id, i.arch, template, name
),
-- What is left of each image, of each library and of the inputs.
rest as (
  select library_id, arch, '[tables, debug info, other]' as template, sum(size) as size, sum(file_size) as file_size
  from (
    select library_id, arch, size, file_size from size_images
    union all
    select library_id, arch, -size, -file_size from owned)
  group by library_id, arch
),
libraries as (
  select own_id, path, stored_size, host_file_size, in_images
  from (select library_id as own_id, sum(file_size) as in_images from size_images group by library_id)
  join size_files on file_id = own_id
),
plain as (
  select path, file_size as size, stored_size as file_size
  from size_files
  where lacks_cuda
  order by stored_size desc, path
  limit 20
),
parts as (
  select path, arch, template, name, is_kernel, size, file_size
  from (select * from owned union all by name select * from rest) join libraries on own_id = library_id
  union all by name
  select path, case when $some_archs then '[host code, other targets]' else '[host code, headers]' end as arch,
         host_file_size as size, stored_size - in_images as file_size
  from libraries
  union all by name
  select *, '[other files]' as arch from plain
  union all by name
  select '[smaller files, archive headers]' as path, '[other files]' as arch, 0 as size, sum(file_size) as file_size
  from (
    select file_size from size_files where is_input
    union all
    select -stored_size from libraries
    union all
    select -file_size from plain)
)
select path, arch, coalesce(template, arch) as template, name, is_kernel, size, file_size
from parts
where size > 0 or file_size > 0
order by path, arch, template, name;
