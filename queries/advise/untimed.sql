-- Why kernels have no time, so that their findings have no speed-up.
--
-- kind: report
select count(*) as kernels, min(name) as name, arg_min(unknown_reason, name) as reason
from _known_fixes
where bottleneck is null and time_us is null
having count(*) > 0;
