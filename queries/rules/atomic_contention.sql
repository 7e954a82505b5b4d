-- Many threads of a warp update one address atomically, and take turns.
--
-- A function with votes, shuffles or barriers is passed over: it has probably left the update to one
-- thread, by a condition that cannot be followed.
--
-- kind: report
with contended as (
  select function_id, pc, ideal, source_file, line, 4 * (ideal - 1) * coalesce(runs, loop_weight(loop_depth)) as cost
  from accesses
  -- Distinct addresses would cost `width` at most.
  where direction = 'atomic' and ideal >= 8 and ideal > width
    and function_id not in (select function_id from instruction_weights where category in ('warp', 'barrier'))
)
select function_id, 'atomic contention' as bottleneck, 'medium' as confidence, sum(cost) as cost,
  concat('Up to ', cast(max(ideal) as bigint), ' threads of a warp take turns at one address') as evidence,
  'Combine the values within the warp or the block first, and let one thread do the atomic.' as suggestion,
  'Reduce the tile first, with tl.sum or tl.max, and give the atomic one value for each address.' as triton_suggestion,
  'Many elements go to one place. Write the index_add, scatter_add or index_put as a sum over a dimension, if the indices allow.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) as pc, source_file, line
from contended
group by function_id, source_file, line;
