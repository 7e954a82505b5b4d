-- The grid has too few blocks to reach every SM.
--
-- Launches so short that their overhead counts more are left to `tiny_launches`.
--
-- kind: report
-- needs: launches
with small as (
  select *, of_kernel * 100 * (1 - 1.0 * blocks / sm_count) as idle_pct
  from launch_shapes
  where 4 * blocks <= 3 * sm_count and not is_tiny
)
select function_id, first_launch_id, 'idle SMs' as bottleneck, 'high' as confidence, sum(idle_pct) as impact_pct,
  concat('A grid of ', arg_max(blocks, idle_pct), ' leaves ', arg_max(sm_count - blocks, idle_pct), ' of ',
    arg_max(sm_count, idle_pct), ' SMs idle',
    case when sum(of_kernel) < 0.995 then concat(', in ', cast(100 * sum(of_kernel) as bigint), '% of its time') end) as evidence,
  'Split the work into more blocks, batch several calls into one, or run others beside it on another stream.' as suggestion,
  'Use smaller tiles so that the grid has more programs, split the reduced dimension among programs, or batch several calls into one.' as triton_suggestion,
  'Use a larger batch, or join small tensors so that one call handles them all.' as inductor_suggestion
from small
group by function_id, first_launch_id
having sum(idle_pct) >= 5;
