-- The rows of the query `loads`, with a count in place of the kernels that fare alike. `place` orders the GPUs as they were given.
--
-- kind: report
-- provides: load_groups
-- param: device text -- GPUs, separated by commas: sm_103, 12.1, H100, all.
-- param: driver text = null -- The driver's version (580.65.06) or its CUDA version (13.0).
with counted as (
  select path, group_id, device as arch, status, reason, min_driver, min_driver_cause, image_arch, count(*) as kernels,
         driver_branch($driver) > last_driver(device) as is_dropped, driver_branch($driver) < min_driver as is_too_old
  from load_rows
  where array_has(device_archs($device), device)
  group by path, group_id, device, status, reason, min_driver, min_driver_cause, image_arch
)
select path, group_id, device, array_position(device_names($device), device) as place, kernels,
       case when is_dropped then 'missing' when is_too_old then 'driver_too_old' else status end as status,
       case when is_dropped then concat('driver ', last_driver(device), ' is the last for this GPU')
            when is_too_old then concat(image_arch, ' needs driver ', min_driver, ' or later, for ', min_driver_cause)
            else reason end as reason
from unnest(device_names($device)) as list(device) join counted on arch = device_arch(device);
