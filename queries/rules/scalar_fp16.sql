-- Half-precision arithmetic uses one half of each register.
--
-- Each instruction can work on a pair for the same price.
--
-- kind: report
with halves as (
  select function_id, sum(instrs) as instrs, sum(instrs) filter (where detail = 'scalar') as scalars,
    sum(weight) filter (where detail = 'scalar') as weight, sum(cost) filter (where detail = 'scalar') as cost,
    first_value(pc order by cost desc, pc) filter (where detail = 'scalar') as pc,
    first_value(source_file order by cost desc, pc) filter (where detail = 'scalar') as source_file,
    first_value(line order by cost desc, pc) filter (where detail = 'scalar') as line
  from instruction_weights
  where category = 'fp16'
  group by function_id
), totals as (
  select function_id, sum(weight) as all_weight from instruction_weights group by function_id
)
select function_id, 'scalar FP16' as bottleneck, 'medium' as confidence, cost / 2 as cost,
  concat(scalars, ' of ', instrs, ' half-precision instructions work on one value') as evidence,
  'Give each thread pairs of elements, as half2 or __nv_bfloat162.' as suggestion,
  'Give each thread pairs of neighbouring elements: enlarge the tile or lower num_warps, and show that offsets are aligned with tl.multiple_of.' as triton_suggestion,
  'Make the tensors contiguous, with a last dimension that is a multiple of 16.' as inductor_suggestion,
  pc, source_file, line
from halves join totals using (function_id)
where scalars >= 8 and weight >= 0.15 * all_weight;
