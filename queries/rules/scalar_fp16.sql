-- Half-precision arithmetic uses one half of each register.
--
-- Each instruction can work on a pair for the same price.
--
-- kind: report
select function_id, 'scalar FP16' as bottleneck, 'medium' as confidence, sum(cost) filter (where detail = 'scalar') / 2 as cost,
  concat(sum(instrs) filter (where detail = 'scalar'), ' of ', sum(instrs) filter (where category = 'fp16'),
    ' half-precision instructions work on one value') as evidence,
  'Give each thread pairs of elements, as half2 or __nv_bfloat162.' as suggestion,
  'Give each thread pairs of neighbouring elements: enlarge the tile or lower num_warps, and show that offsets are aligned with tl.multiple_of.' as triton_suggestion,
  'Make the tensors contiguous, with a last dimension that is a multiple of 16.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) filter (where detail = 'scalar') as pc,
  first_value(source_file order by cost desc, pc) filter (where detail = 'scalar') as source_file,
  first_value(line order by cost desc, pc) filter (where detail = 'scalar') as line
from instruction_weights
group by function_id
having sum(instrs) filter (where detail = 'scalar') >= 8
  and sum(weight) filter (where detail = 'scalar') >= 0.15 * sum(weight);
