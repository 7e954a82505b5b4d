-- How many kernels have each status on each GPU.
--
-- kind: report
select device, status, count(*) as kernels from checked group by all order by device, status;
