-- A loop has several block-wide barriers, and little work between them.
--
-- Two barriers a turn are what one shared buffer needs, so it takes three.
--
-- kind: report
with loops as (
  select function_id, loop_id, sum(instrs) as instrs, sum(cost) as loop_cost,
    sum(instrs) filter (where category = 'barrier') as barriers, sum(cost) filter (where category = 'barrier') as cost
  from instruction_weights
  where loop_id is not null
  group by function_id, loop_id
)
select function_id, 'barriers' as bottleneck, 'low' as confidence, loops.cost,
  concat('A loop of ', loops.instrs, ' instructions has ', barriers, ' barriers') as evidence,
  'Exchange values within a warp by shuffles, or alternate between two buffers so that each step needs one barrier.' as suggestion,
  'Each reduction or change of layout across warps takes barriers. Accumulate a whole tile and reduce it once after the loop, or lower num_warps.' as triton_suggestion,
  'Each reduction across warps takes barriers. Let Inductor time other tiles, with torch.compile(mode="max-autotune").' as inductor_suggestion,
  pc, source_file, line
from loops join instruction_weights site using (function_id, loop_id)
where barriers >= greatest(3, loops.instrs / 12.0) and loops.cost >= 0.4 * loop_cost and category = 'barrier'
qualify row_number() over (partition by function_id, loop_id order by site.cost desc, pc) = 1;
