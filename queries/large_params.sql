-- Kernels whose parameters are large.
--
-- Each launch copies them all. More than 4,096 bytes need sm_70 and CUDA 12.1 or later. Data that
-- does not change between launches can live in device memory.
--
-- kind: report
-- param: min_bytes bigint = 1024 -- The smallest total to list.
-- param: top bigint = 20 -- How many kernels to list.
with totals as (
  select path, name, max(byte_offset + size) as param_size, count(*) as params, max(size) as largest
  from params
  group by function_id, path, name
)
select distinct name, param_size, params, largest, path
from totals
where param_size >= $min_bytes
order by param_size desc, name, path, params, largest
limit $top;
