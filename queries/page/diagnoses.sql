-- What probably slows each kernel, and what kind of work it does.
--
-- kind: report
select function_id, primary_bottleneck, secondary_bottleneck, bottlenecks.confidence, archetype
from bottlenecks left join patterns using (function_id)
order by function_id;
