-- The rows of `loads` for some GPUs, and those for sm_90, which name the kernels of each group.
--
-- kind: report
-- provides: load_rows
-- param: device text = 'all' -- GPUs, separated by commas: sm_103, 12.1, H100, all.
select path, group_id, device, status, reason, min_driver, min_driver_cause, image_arch,
       case device when 'sm_90' then name end as name, case device when 'sm_90' then mangled end as mangled
from loads
where array_has(device_archs($device), device) or device = 'sm_90';
