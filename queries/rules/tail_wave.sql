-- The last wave of blocks is nearly empty, and takes about as long as a full one.
--
-- kind: report
-- needs: launches
with tails as (
  select *, of_kernel * 100 * (1 - waves / ceil(waves)) as idle_pct
  from launch_shapes
  where waves > 1 and waves - floor(waves) > 0 and waves - floor(waves) <= 0.25 and not is_tiny
)
select function_id, first_launch_id, 'idle SMs' as bottleneck, 'medium' as confidence, sum(idle_pct) as impact_pct,
  concat('A grid of ', arg_max(blocks, idle_pct), ' blocks is ', round(arg_max(waves, idle_pct), 2), ' waves',
    case when sum(of_kernel) < 0.995 then concat(', in ', cast(100 * sum(of_kernel) as bigint), '% of its time') end) as evidence,
  'Choose a tile that gives a whole number of waves, or let each block loop over its share of the work.' as suggestion,
  'Choose tile sizes that give a whole number of waves, or launch one program for each SM and let it loop over tiles.' as triton_suggestion,
  'Change the batch size a little, or let Inductor time other tiles, with torch.compile(mode="max-autotune").' as inductor_suggestion
from tails
group by function_id, first_launch_id
having sum(idle_pct) >= 10;
