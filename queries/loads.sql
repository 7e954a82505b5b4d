-- What each GPU does with each kernel: run it, compile it first, or fail.
--
-- The statuses are those of the `loads` table, and `driver_too_old`. To cure `jit` or `missing`,
-- build for the GPU's own architecture or family. A `stub` was built for a target that its source excludes.
--
-- kind: report
-- param: device text -- GPUs, separated by commas: sm_103, 12.1, H100, all.
-- param: driver text = null -- The driver's version (580.65.06) or its CUDA version (13.0).
-- param: all boolean = false -- List native kernels too.
with devices as (
  select device, device_arch(device) as arch from unnest(device_names($device)) as list(device)
),
judged as (
  select path, name, mangled, devices.device, status, reason, min_driver, min_driver_cause, image_arch,
         coalesce(driver_branch($driver) > last_driver(arch), false) as is_dropped,
         coalesce(driver_branch($driver) < min_driver, false) as is_too_old
  from devices join loads on loads.device = devices.arch
  -- A constant list spares `loads` the work for every other architecture.
  where array_has(device_archs($device), loads.device)
)
select path, name, mangled, device,
       case when is_dropped then 'missing' when is_too_old then 'driver_too_old' else status end as status,
       case when is_dropped then concat('driver ', last_driver(device), ' is the last for this GPU')
            when is_too_old then concat(image_arch, ' needs driver ', min_driver, ' or later, for ', min_driver_cause)
            else reason end as reason
from judged
where $all or is_dropped or is_too_old or status <> 'native'
order by path, name, mangled, device;
