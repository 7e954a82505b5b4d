-- No two libraries export the symbol of one kernel.
--
-- The dynamic linker binds both to the one that it loads first, so a library may launch another's
-- kernel, built from other code or for other GPUs. Compile with `-fvisibility=hidden`, or with
-- `-static-global-template-stub=true`, which is the default from CUDA 13 on.
--
-- kind: gate
with exported as (
  -- A wheel holds a copy of a library for each link to it, and those are one library.
  select min(file_id) as file_id, min(k.path) as path, name, mangled, coalesce(container_path, '') as container
  from kernels k
  join files using (file_id)
  where is_exported
  group by coalesce(files.sha256, k.path), name, mangled, coalesce(container_path, '')
)
select own.path, own.name, own.mangled, count(*) as value,
       concat('it is also exported by ', min(other.path),
              case when count(*) > 1 then concat(' and ', count(*) - 1, ' more') end) as message
from exported own
-- No process loads libraries from two container images.
join exported other on other.mangled = own.mangled and other.container = own.container and other.file_id <> own.file_id
group by own.file_id, own.path, own.name, own.mangled
order by own.name, own.file_id;
