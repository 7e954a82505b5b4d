-- Shared-memory accesses whose bank conflicts cannot be told, and why.
--
-- `shape` goes away with `--threads X,Y`. The other causes need a profiler.
--
-- kind: report
select name, arch, unknown_cause as cause, count(*) as accesses, first_value(unknown_reason order by pc) as example, path
from accesses
where space = 'shared' and unknown_cause <> 'idle'
group by function_id, name, arch, path, unknown_cause
order by name, arch, function_id, cause;
