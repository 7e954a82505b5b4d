-- The special function unit has more to do than all other units together.
--
-- It takes a warp's exponential, reciprocal, root or sine only every eighth cycle.
--
-- kind: report
with special as (
  select function_id, sum(weight) as weight, sum(cost) as cost, first_value(pc order by cost desc, pc) as pc,
    first_value(source_file order by cost desc, pc) as source_file, first_value(line order by cost desc, pc) as line
  from instruction_weights
  where category = 'sfu'
  group by function_id
), totals as (
  select function_id, sum(weight) as all_weight, sum(cost) as all_cost from instruction_weights group by function_id
)
select function_id, 'special functions' as bottleneck, 'medium' as confidence, 2 * cost - all_cost as cost,
  concat(cast(round(100 * weight / all_weight) as bigint), '% of the weighed instructions need the special function unit') as evidence,
  'Hoist reciprocals out of loops, share them between elements, or turn some of the calls into polynomials.' as suggestion,
  'Hoist divisions out of loops, and multiply the tile by one reciprocal instead of dividing each element.' as triton_suggestion,
  'Multiply by a reciprocal that is computed once instead of dividing each element, or choose a cheaper activation.' as inductor_suggestion,
  pc, source_file, line
from special join totals using (function_id)
where special.cost > 0.6 * all_cost;
