-- A loop looks like a tiled matrix product, but the function has no tensor instruction.
--
-- The loop reads shared memory and is mostly multiply-adds, at least two for each value read.
--
-- kind: report
with loops as (
  select function_id, loop_id, sum(instrs) as instrs,
    sum(instrs) filter (where detail = 'fma' and category <> 'fp64') as fmas,
    sum(instrs * greatest(width / 4, 1)) filter (where category = 'shared_load') as words
  from instruction_weights
  where loop_id is not null
  group by function_id, loop_id
), products as (
  select function_id, fmas, loops.instrs, sum(cost) as cost, first_value(pc order by cost desc, pc) as pc,
    first_value(source_file order by cost desc, pc) as source_file, first_value(line order by cost desc, pc) as line
  from loops join instruction_weights using (function_id, loop_id)
  where fmas >= 32 and fmas >= 0.5 * loops.instrs and words >= 8 and fmas >= 2 * words and detail = 'fma'
  group by function_id, loop_id, fmas, loops.instrs
)
select function_id, 'no tensor cores' as bottleneck, 'low' as confidence, cost,
  concat(fmas, ' of the ', instrs, ' instructions of a loop are multiply-adds on values from shared memory') as evidence,
  'If this is a matrix product and TF32 or FP16 inputs will do, use mma, CUTLASS or cuBLAS.' as suggestion,
  'If TF32 or FP16 inputs will do, use tl.dot with input_precision="tf32", or on tl.float16 or tl.bfloat16 tiles of at least 16 by 16.' as triton_suggestion,
  'If TF32 or FP16 inputs will do, call torch.set_float32_matmul_precision("high"), or run under torch.autocast.' as inductor_suggestion,
  pc, source_file, line
from products
where function_id not in (select function_id from instruction_weights where category = 'tensor')
qualify row_number() over (partition by function_id order by cost desc, pc) = 1;
