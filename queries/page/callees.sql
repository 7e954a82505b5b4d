-- The device functions that the kernels with detail call.
--
-- kind: report
select function_id, caller_id, path, arch, name
from (
  select function_id as caller_id, unnest(callee_ids) as callee_id
  from hot_kernels
  where function_id in (select function_id from page_kernels where is_shown))
join functions on function_id = callee_id
order by caller_id, function_id;
