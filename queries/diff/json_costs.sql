-- What the JSON of `compare` adds for each side of a pair: bank conflicts, and the traffic of the largest loop that has any.
--
-- kind: diff
with
conflicts as (
  select 'old' as side, function_id from old.accesses where space = 'shared' and per_request > ideal
  union all
  select 'new' as side, function_id from new.accesses where space = 'shared' and per_request > ideal
),
counted as (select side, function_id, count(*) as conflicted from conflicts group by all),
largest as (
  select side, function_id, flops_per_byte, global_bytes
  from (select 'old' as side, * from old.loop_traffic union all select 'new' as side, * from new.loop_traffic)
  where global_bytes > 0
  qualify row_number() over (partition by side, function_id order by instrs desc, loop_id) = 1
)
select pair_id, k.side, coalesce(conflicted, 0) as conflicted_shared,
  flops_per_byte as hot_loop_ai, global_bytes as hot_loop_bytes_iter
from (select pair_id, unnest(['old', 'new']) as side, unnest([old_id, new_id]) as function_id from diff_pairs) k
left join counted c on c.side = k.side and c.function_id = k.function_id
left join largest l on l.side = k.side and l.function_id = k.function_id
order by pair_id, k.side;
