-- A double constant drags float arithmetic through FP64.
--
-- `x * 0.1` widens x, multiplies doubles and narrows the result. Most GPUs run each step at 1/64 of
-- the FP32 rate. Doubles in memory, sums kept in a double and the slow path of sinf do not count.
--
-- kind: report
select function_id, 'FP64 arithmetic' as bottleneck, 'high' as confidence,
  -- The operation and two conversions.
  3 * sum(cost) as cost,
  concat('A float is widened to meet a double constant or parameter, and narrowed again',
    case when sum(instrs) > 1 then concat(' (', sum(instrs), ' times)') end) as evidence,
  'Write the constant as a float (0.1f), or cast the parameter to float.' as suggestion,
  'Convert the float64 argument or constant with .to(tl.float32) before it meets the tile.' as triton_suggestion,
  'Pass the number as a float32 tensor, not as a float64 one or a Python float that changes between calls.' as inductor_suggestion,
  min(pc) as pc, source_file, line
from instruction_weights
where idiom = 'float_via_double'
group by function_id, source_file, line;
