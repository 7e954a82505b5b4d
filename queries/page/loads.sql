-- How many of each file's kernels meet each outcome on each architecture.
--
-- kind: report
select path, device, status, count(*) as kernels, min(reason) as reason
from loads join archs on archs.arch = device
where sm >= 70 and sm <> 101
group by path, device, sm, status
order by sm, path, status;
