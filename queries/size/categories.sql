-- Device bytes by what they are for.
--
-- kind: report
-- param: some_archs boolean = false -- Whether `--arch` left targets out.
with inside as (
  select category, sum(s.size) as size, cast(sum(s.file_size * scale) as bigint) as file_size
  from size_images
  join (select image_id, category, sum(size) as size, sum(file_size) as file_size from sections group by 1, 2) s
    using (image_id)
  group by category
  union all
  select 'fatbin', 0, null
),
device as (
  select case when $some_archs then (select sum(file_size) from size_images) else sum(device_file_size) end as total
  from size_files
  where is_input
),
shares as (
  select category, size, total, case category when 'fatbin' then total - sum(file_size) over () else file_size end as file_size
  from inside
  cross join device
)
select category,
       case category
         when 'code' then 'machine code' when 'ptx' then 'PTX' when 'capmerc' then 'Mercury copy of the code'
         when 'merc' then 'Mercury tables' when 'constant' then 'constant banks' when 'data' then 'initialised variables'
         when 'info' then 'attributes and notes' when 'symbols' then 'symbols and names' when 'reloc' then 'relocations'
         when 'debug' then 'debug information' when 'elf' then 'ELF headers and padding' when 'other' then 'other sections'
         when 'opaque' then 'LTO-IR and unreadable images' when 'fatbin' then 'fatbin headers and padding'
       end as description,
       size, file_size, round(100.0 * file_size / total, 2) as percentage_of_device
from shares
where size > 0 or file_size > 0
order by file_size desc, category;
