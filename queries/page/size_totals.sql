-- The bytes of the inputs, how many of their libraries have device code, and its bytes.
--
-- kind: report
-- param: some_archs boolean = false -- Whether `--arch` left targets out. Their code then does not count.
select sum(file_size) filter (where is_input) as file_size,
       count(*) filter (where file_id = library_id and not is_package and hidden_by is null and device_file_size > 0) as libraries,
       case when $some_archs then (select coalesce(sum(file_size), 0) from size_images)
            else sum(device_file_size) filter (where is_input) end as device_file_size
from size_files;
