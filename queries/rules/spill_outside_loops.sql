-- Registers are spilled, but not inside a loop.
--
-- It is paid once for each thread, so it matters in short or fully unrolled kernels.
--
-- kind: report
select function_id, 'register spills' as bottleneck, 'medium' as confidence, sum(cost) as cost,
  concat(sum(instrs * width), ' bytes per thread are spilled or refilled, none of them in a loop') as evidence,
  'Allow more registers (__launch_bounds__, -maxrregcount), or compute values nearer to their use.' as suggestion,
  first_value(pc order by pc) as pc,
  first_value(source_file order by pc) as source_file,
  first_value(line order by pc) as line
from instruction_weights
where idiom = 'spill' and category in ('local_load', 'local_store')
group by function_id
having coalesce(max(loop_depth), 0) = 0;
