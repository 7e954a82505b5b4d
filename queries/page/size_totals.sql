-- The bytes of the inputs, and those of them that are device code.
--
-- kind: report
select sum(file_size) as file_size, sum(device_file_size) as device_file_size from size_files where is_input;
