-- The kernels that get a page. The queries about code run under `set cuxray.functions` to these.
--
-- Reads `page_kernels`, the rows of `page/worst` or `page/advised`.
--
-- kind: report
select function_id from page_kernels where is_shown order by function_id;
