-- No input file with CUDA code in it is larger than allowed.
--
-- A wheel or archive counts as a whole, as it lies on disk. `cuxray size` says where the bytes are,
-- and `cuxray diff --size` why they grew.
--
-- kind: gate
-- param: max_mib double -- The largest size that passes, in MiB.
select path, file_size as value,
  concat(bytes(file_size), ', over ', bytes(cast($max_mib * 1048576 as bigint))) as message
from files
where parent_id is null and device_file_size > 0 and file_size > $max_mib * 1048576
order by file_size desc, file_id;
