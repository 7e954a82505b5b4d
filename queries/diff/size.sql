-- Why the size changed: by cause, architecture, library and template.
--
-- The causes add up to the change in bytes on disk. `code` is what the change in unpacked bytes would
-- have cost at the old compression ratio, and `compression` is the rest.
--
-- kind: diff
-- provides: diff_sizes
with
all_files as (select 'old' as side, * from old.files union all select 'new' as side, * from new.files),
-- The members of a thin archive lie outside it.
inputs as (
  select side, file_size, device_file_size, case side when 'new' then 1 else -1 end as sign
  from all_files
  left join (select side as holder_side, file_id as holder_id from all_files where kind in ('archive', 'profile'))
    on holder_side = side and holder_id = parent_id
  where parent_id is null or holder_id is not null and stored_size = 0
),
all_images as (
  select i.side, image_id, i.path, arch, compression, size, i.file_size as unzipped,
    -- An older export knows only what the whole file costs.
    coalesce(i.stored_size, cast(cast(i.file_size as double) * f.stored_size / f.file_size as bigint)) as file_size
  from (select 'old' as side, * from old.images union all select 'new' as side, * from new.images) i
  join all_files f on f.side = i.side and f.file_id = i.file_id
  where assembled_with is null
),
-- Two single libraries are the same library, whatever they are called.
libraries as (
  select side, path,
    case when max(count) over () = 1 then first_value(file_key(path)) over (order by side) else file_key(path) end as library
  from (select side, path, count(*) over (partition by side) as count from (select distinct side, path from all_images))
),
parts as (
  select 'arch' as part, coalesce(arch, 'unknown') as name, side, size, file_size from all_images
  union all
  select 'library', library, i.side, size, file_size
  from all_images i join libraries l on l.side = i.side and l.path = i.path
  union all
  select 'template', template, f.side, f.size, cast(cast(f.file_size as double) * i.file_size / unzipped as bigint)
  from (select 'old' as side, * from old.functions union all select 'new' as side, * from new.functions) f
  join all_images i on i.side = f.side and i.image_id = f.image_id
),
totals as (
  select part, name,
    coalesce(sum(file_size) filter (where side = 'old'), 0) as old,
    coalesce(sum(file_size) filter (where side = 'new'), 0) as new,
    coalesce(sum(size) filter (where side = 'old'), 0) as old_unpacked,
    coalesce(sum(size) filter (where side = 'new'), 0) as new_unpacked
  from parts
  group by part, name
),
split as (
  select *, coalesce(
      cast(round((new_unpacked - old_unpacked) * cast(old as double) / nullif(old_unpacked, 0)) as bigint),
      new) as code
  from totals
),
growth as (select sum(sign * file_size) as on_disk, sum(sign * device_file_size) as device from inputs),
methods as (
  select string_agg(distinct compression, ' and ' order by compression) filter (where side = 'old') as old,
    string_agg(distinct compression, ' and ' order by compression) filter (where side = 'new') as new
  from all_images
),
causes (name, delta) as (
  select concat(case when old = 0 then 'added ' else 'dropped ' end, name), new - old
  from split where part = 'arch' and (old = 0 or new = 0)
  union all
  select 'code in the shared architectures', sum(code) from split where part = 'arch' and old > 0 and new > 0
  union all
  select (select case when old = new then 'compression' else concat('compression: ', old, ' → ', new) end from methods),
    sum(new - old - code)
  from split where part = 'arch' and old > 0 and new > 0
  union all
  select 'fatbin headers and unselected images', device - (select sum(new - old) from split where part = 'arch') from growth
  union all
  select 'host code and other files', on_disk - device from growth
)
select 'total' as part, 'on disk' as name,
  sum(file_size) filter (where side = 'old') as old, sum(file_size) filter (where side = 'new') as new,
  sum(sign * file_size) as delta, null as code, null as compression
from inputs
having sum(sign * file_size) <> 0
union all
select 'cause', name, null, null, delta, null, null from causes where delta <> 0
union all
select part, name, old, new, new - old, code, new - old - code from split where old <> new or code <> 0;
