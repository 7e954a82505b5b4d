-- What each architecture does with each group of kernels that fare alike.
--
-- The rows of sm_90 alone also name the kernels, since the groups are the same on all.
--
-- kind: report
select path, group_id, device, status, reason, image_arch, case when device = 'sm_90' then name end as name, count(*) as kernels
from loads join archs on archs.arch = device
where sm >= 70 and sm <> 101
group by path, group_id, device, sm, status, reason, image_arch, 7
order by sm, path, group_id, name;
