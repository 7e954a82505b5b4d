-- Every kernel runs on each of the given GPUs.
--
-- `cuxray loads` explains each outcome. Build for the GPU's own architecture or family, or ship PTX.
--
-- kind: gate
-- param: device text -- GPUs, separated by commas: sm_103, 12.1, H100.
-- param: allow_jit boolean = true -- Whether a kernel that the driver must compile first passes.
select path, name, mangled, device, status, concat(status, ' on ', device, ': ', reason) as message
from loads
where array_has(device_archs($device), device)
  and status <> 'native' and not (status = 'jit' and $allow_jit)
order by path, name, mangled, device;
