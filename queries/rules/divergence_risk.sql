-- A loop is dense with branches that the compiler could not prove to be the same for a whole warp.
--
-- Whether threads do part there depends on the data. Each division or root brings such a branch for its rare
-- cases, so one is discounted for each special function.
--
-- kind: report
with loops as (
  select function_id, loop_id, sum(cost) as cost, sum(instrs) as instrs, sum(instrs) filter (where detail = 'diverge') as splits
  from instruction_weights
  where loop_id is not null
  group by function_id, loop_id
  having sum(case when detail = 'diverge' then instrs when category = 'sfu' then -instrs end) >= greatest(2, sum(instrs) / 12.0)
)
select function_id, 'divergence' as bottleneck, 'low' as confidence, loops.cost / 2 as cost,
  concat('A warp can split at ', splits, ' places in a loop of ', loops.instrs, ' instructions') as evidence,
  'Give the threads of a warp similar work, or turn short branches into selects.' as suggestion,
  'Keep conditions that differ within a tile cheap: prefer tl.where and masks to branching libdevice calls and inline assembly.' as triton_suggestion,
  'Prefer functions without special cases, such as gelu(approximate="tanh"), or x * x for a general power.' as inductor_suggestion,
  pc, source_file, line
from loops join instruction_weights site using (function_id, loop_id)
where detail = 'diverge'
qualify row_number() over (partition by function_id order by loops.cost desc, loop_id, site.cost desc, pc) = 1;
