-- What the inputs are, and their host and device bytes.
--
-- kind: report
select case when count(*) = 1 then min(path) else count(*) || ' files' end as file,
       case
         when count(*) > 1 then 'files'
         when min(kind) = 'archive' then 'static library'
         when min(kind) = 'coff' or min(kind) = 'elf' and min(path) like '%.o' then 'object file'
         when min(kind) in ('elf', 'pe') then 'shared library'
         when min(kind) = 'container' then 'container image'
         else min(kind)
       end as format,
       coalesce(sum(file_size), 0) as file_size,
       coalesce(sum(host_file_size), 0) as host_file_size,
       coalesce(sum(device_file_size), 0) as device_file_size,
       (select count(distinct name_id) from size_functions where is_kernel) as total_kernels
from size_files
where is_input;
