-- A loop has several block-wide barriers, and little work between them.
--
-- Two barriers a turn are what one shared buffer needs, so it takes three.
--
-- kind: report
select function_id, 'barriers' as bottleneck, 'low' as confidence, sum(cost) filter (where category = 'barrier') as cost,
  concat('A loop of ', sum(instrs), ' instructions has ', sum(instrs) filter (where category = 'barrier'), ' barriers') as evidence,
  'Exchange values within a warp by shuffles, or alternate between two buffers so that each step needs one barrier.' as suggestion,
  'Each reduction or change of layout across warps takes barriers. Accumulate a whole tile and reduce it once after the loop, or lower num_warps.' as triton_suggestion,
  'Each reduction across warps takes barriers. Let Inductor time other tiles, with torch.compile(mode="max-autotune").' as inductor_suggestion,
  first_value(pc order by cost desc, pc) filter (where category = 'barrier') as pc,
  first_value(source_file order by cost desc, pc) filter (where category = 'barrier') as source_file,
  first_value(line order by cost desc, pc) filter (where category = 'barrier') as line
from instruction_weights
where loop_id is not null
group by function_id, loop_id
having sum(instrs) filter (where category = 'barrier') >= greatest(3, sum(instrs) / 12.0)
  and sum(cost) filter (where category = 'barrier') >= 0.4 * sum(cost);
