-- Why kernels are not native on each GPU, the gravest status first.
--
-- kind: report
select device, status, count(*) as kernels, count(distinct path) as files, reason
from checked
where status <> 'native'
group by device, status, reason
order by device, array_position(['missing', 'driver_too_old', 'stub', 'not_guaranteed', 'jit'], status), kernels desc, reason;
