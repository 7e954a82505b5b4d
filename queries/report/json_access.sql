-- Each kernel's `access` in the JSON of `report`.
--
-- kind: report
with sites as (
  select function_id, source_file, line, space, count(*) as instrs, max(loop_depth) as loop_depth,
         count(per_request) as analyzed, max(per_request / ideal) as excess,
         count(*) filter (where space = 'shared' and per_request > ideal) as conflicted
  from accesses
  where unknown_cause is distinct from 'idle'
  group by function_id, source_file, line, space
),
totals as (
  select function_id, sum(analyzed) as analyzed, sum(conflicted) as conflicted,
         array_agg(
           named_struct(
             'file', source_file, 'line', line, 'space', space, 'count', instrs, 'loop_depth', loop_depth,
             'conflict_ways', case when space = 'shared' then cast(ceil(excess) as bigint) end,
             'efficiency_pct', round(100 / excess, 1)
           ) order by excess desc nulls last, source_file, line, space
         ) as by_site
  from sites
  group by function_id
)
select function_id,
       named_struct(
         'analyzed_count', coalesce(analyzed, 0), 'unanalyzed_count', unanalyzed_accesses,
         'worst_bank_conflict_ways', bank_ways, 'conflicted_shared_accesses', coalesce(conflicted, 0),
         'uncoalesced_global_accesses', uncoalesced, 'by_site', coalesce(by_site, [])
       ) as access
from kernels left join totals using (function_id)
where unanalyzed_accesses is not null;
