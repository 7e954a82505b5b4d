-- How many kernels have each status on each GPU, and one of the reasons.
--
-- kind: report
select device, status, sum(kernels) as kernels, min(reason) as reason
from load_groups
group by device, status
order by min(place), status;
