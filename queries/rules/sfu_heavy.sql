-- The special function unit has more to do than all other units together.
--
-- It takes a warp's exponential, reciprocal, root or sine only every eighth cycle.
--
-- kind: report
select function_id, 'special functions' as bottleneck, 'medium' as confidence,
  2 * sum(cost) filter (where category = 'sfu') - sum(cost) as cost,
  concat(cast(round(100 * sum(weight) filter (where category = 'sfu') / sum(weight)) as bigint),
    '% of the weighed instructions need the special function unit') as evidence,
  'Hoist reciprocals out of loops, share them between elements, or turn some of the calls into polynomials.' as suggestion,
  'Hoist divisions out of loops, and multiply the tile by one reciprocal instead of dividing each element.' as triton_suggestion,
  'Multiply by a reciprocal that is computed once instead of dividing each element, or choose a cheaper activation.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) filter (where category = 'sfu') as pc,
  first_value(source_file order by cost desc, pc) filter (where category = 'sfu') as source_file,
  first_value(line order by cost desc, pc) filter (where category = 'sfu') as line
from instruction_weights
group by function_id
having sum(cost) filter (where category = 'sfu') > 0.6 * sum(cost);
