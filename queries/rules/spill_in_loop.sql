-- Registers are spilled or refilled inside a loop.
--
-- Each turn then goes through local memory, and waits for it.
--
-- kind: report
select function_id, 'register spills' as bottleneck, 'high' as confidence, sum(cost) as cost,
  concat(sum(instrs * width), ' bytes per thread are spilled or refilled inside loops, down to depth ', max(loop_depth)) as evidence,
  'Allow more registers (__launch_bounds__, -maxrregcount), or keep less alive in the loop: a smaller tile per thread, less unrolling.' as suggestion,
  first_value(pc order by cost desc, pc) as pc,
  first_value(source_file order by cost desc, pc) as source_file,
  first_value(line order by cost desc, pc) as line
from instruction_weights
where idiom = 'spill' and category in ('local_load', 'local_store') and loop_depth > 0
group by function_id;
