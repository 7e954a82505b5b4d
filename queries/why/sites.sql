-- The accesses that `why` shows. Those of one source line with one cause stand for each other.
--
-- kind: report
-- provides: why_sites
-- param: addr bigint = null -- The offset of one access, to show in place of those that could not be analysed.
-- param: top bigint = 10 -- How many to show.
with sites as (
  select function_id, space, min(pc) as access_pc, count(*) as copies, max(loop_depth) as depth
  from accesses
  where pc = $addr or $addr is null and unknown_cause <> 'idle'
  group by function_id, space, direction, unknown_cause, source_file, line, case when line is null then unknown_pc end
)
select function_id, space, access_pc, copies, count(*) over () as sites,
  cast(row_number() over (order by function_id, depth desc, access_pc, space) as bigint) as rank
from sites
qualify rank <= $top;
