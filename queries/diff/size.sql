-- Why the size changed: by cause, architecture, library and template.
--
-- The causes add up to the change in bytes on disk. `code` is what the change in unpacked bytes would
-- have cost at the old compression ratio, and `compression` is the rest.
-- `cuxray diff --size` keeps these rows as `diff_sizes`.
--
-- kind: diff
with
all_images as (
  select side, path, arch, compression, size, file_size
  from (select 'old' as side, * from old.images union all select 'new' as side, * from new.images)
),
all_files as (
  select 'old' as side, path, parent_id, file_size, device_file_size,
    file_id not in (select parent_id from old.files where parent_id is not null) as is_leaf
  from old.files
  union all
  select 'new' as side, path, parent_id, file_size, device_file_size,
    file_id not in (select parent_id from new.files where parent_id is not null) as is_leaf
  from new.files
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
  select 'template', template, side, size, file_size
  from (select 'old' as side, * from old.functions union all select 'new' as side, * from new.functions)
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
growth as (
  select sum(case side when 'new' then 1 else -1 end * file_size) filter (where parent_id is null) as on_disk,
    sum(case side when 'new' then 1 else -1 end * file_size) filter (where is_leaf) as unpacked,
    sum(case side when 'new' then 1 else -1 end * device_file_size) filter (where is_leaf) as device
  from all_files
),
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
  select 'host code and other files', unpacked - device from growth
  union all
  select 'the archive''s own packing', on_disk - unpacked from growth
)
select 'total' as part, 'on disk' as name,
  sum(file_size) filter (where side = 'old') as old, sum(file_size) filter (where side = 'new') as new,
  sum(case side when 'new' then 1 else -1 end * file_size) as delta, null as code, null as compression
from all_files where parent_id is null
having sum(case side when 'new' then 1 else -1 end * file_size) <> 0
union all
select 'cause', name, null, null, delta, null, null from causes where delta <> 0
union all
select part, name, old, new, new - old, code, new - old - code from split where old <> new or code <> 0;
