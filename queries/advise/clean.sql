-- The kernels that have a time and nothing to fix, each with what bounds it and how near that bound it runs.
--
-- kind: report
-- provides: clean_kernels
select name, arch, device, time_us, bound, cast(bound_pct as bigint) as bound_pct, path, mangled
from _known_fixes
where bottleneck is null and time_us is not null
  and function_id not in (
    select function_id from judgments
    where case when reason is null then score is distinct from 0 else rule = 'divergent_barrier' end)
order by time_us desc, function_id;
