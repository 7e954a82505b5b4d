-- The columns of `caches/list`, for a machine with no cache.
--
-- kind: report
select '' as cache, '' as path, 0 as kernels, '' as archs, 0 as device_file_size, 0 as file_size
where false;
