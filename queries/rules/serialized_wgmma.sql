-- Every wgmma is waited for before the next one starts.
--
-- ptxas does this to a whole function when it cannot prove that a pipeline is safe (its note C7514 and
-- neighbours). The tensor cores then idle between products.
--
-- kind: report
select function_id, 'serialized wgmma' as bottleneck, 'high' as confidence, 30.0 as impact_pct,
  concat('Each of ', sum(instrs), ' wgmma instructions is followed by a full wait') as evidence,
  'Leave the accumulators alone between wgmma.fence and wait_group, and inline every call there; ptxas -v names the cause.' as suggestion,
  'Let only tl.dot touch the accumulator in the loop, as acc = tl.dot(a, b, acc), and try a num_stages of 2 or more, or a tile that does not spill.' as triton_suggestion,
  'Let Inductor time other tiles and cuBLAS, with torch.compile(mode="max-autotune").' as inductor_suggestion,
  first_value(pc order by loop_depth desc, pc) as pc,
  first_value(source_file order by loop_depth desc, pc) as source_file,
  first_value(line order by loop_depth desc, pc) as line
from instruction_weights
where detail = 'wgmma'
group by function_id
having bool_and(idiom is not distinct from 'lone_wgmma') and sum(instrs) > count(distinct coalesce(loop_id, 0));
