-- The device code that lower layers of a container image hold in vain.
--
-- A later layer deletes or replaces each of these files, but every pull still fetches it. Remove
-- it in the step that adds it, or copy only what is needed from a build stage.
--
-- kind: report
-- param: top bigint = null -- How many to list.
select path, hidden_by, device_file_size as device_size, stored_size as wasted_file_size
from size_files
where hidden_by is not null and device_file_size > 0 and stored_size > 0
order by wasted_file_size desc, path
limit $top;
