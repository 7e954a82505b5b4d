-- A loop is dense with branches that the compiler could not prove to be the same for a whole warp.
--
-- Whether threads do part there depends on the data. Each division or root brings such a branch for its rare
-- cases, so one is discounted for each special function.
--
-- kind: report
select function_id, 'divergence' as bottleneck, 'low' as confidence, sum(cost) / 2 as cost,
  concat('A warp can split at ', sum(instrs) filter (where detail = 'diverge'), ' places in a loop of ', sum(instrs), ' instructions') as evidence,
  'Give the threads of a warp similar work, or turn short branches into selects.' as suggestion,
  'Keep conditions that differ within a tile cheap: prefer tl.where and masks to branching libdevice calls and inline assembly.' as triton_suggestion,
  'Prefer functions without special cases, such as gelu(approximate="tanh"), or x * x for a general power.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) filter (where detail = 'diverge') as pc,
  first_value(source_file order by cost desc, pc) filter (where detail = 'diverge') as source_file,
  first_value(line order by cost desc, pc) filter (where detail = 'diverge') as line
from instruction_weights
where loop_id is not null
group by function_id, loop_id
having sum(case when detail = 'diverge' then instrs when category = 'sfu' then -instrs end) >= greatest(2, sum(instrs) / 12.0)
qualify row_number() over (partition by function_id order by sum(cost) desc, loop_id) = 1;
