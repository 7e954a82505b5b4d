-- Each file, and how much of the inputs' own bytes one of its bytes stands for.
--
-- A wheel or package stores its members compressed, so their `scale` is below 1.
-- The members of a thin archive lie outside it, and count as inputs.
--
-- kind: report
-- provides: size_files
with recursive scaled (file_id, kind, library_id, scale, is_input) as (
  select file_id, kind, file_id as library_id, cast(1 as double) as scale, true as is_input
  from files
  left join (select file_id as holder_id from files where kind in ('archive', 'profile')) on holder_id = parent_id
  where parent_id is null or holder_id is not null and stored_size = 0 and file_size > 0
  union all
  select member.file_id, member.kind,
         case when parent.kind = 'archive' then parent.library_id else member.file_id end,
         parent.scale * member.stored_size / member.file_size, false
  from scaled parent
  join files member on member.parent_id = parent.file_id
  where (member.stored_size > 0 or parent.kind not in ('archive', 'profile')) and member.file_size > 0
),
sized as (
  select file_id, parent_id, path, files.kind, library_id, scale, is_input, file_size, host_file_size, device_file_size,
         cast(round(file_size * scale) as bigint) as stored_size, hidden_by,
         -- A hidden file has no rows for its members.
         files.kind in ('zip', 'tar', 'cpio', 'deb', 'rpm', 'compressed', 'container') and hidden_by is null as is_package
  from files
  join scaled using (file_id)
)
select *, file_id = library_id and not is_package and device_file_size = 0 as lacks_cuda
from sized
order by file_id;
