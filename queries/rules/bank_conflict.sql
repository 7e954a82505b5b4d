-- The threads of a warp hit one bank of shared memory at different addresses, and take turns.
--
-- kind: report
-- needs: machine_code, shared_addresses
with wasteful as (
  select function_id, pc, per_request, ideal, source_file, line,
    4 * (per_request - ideal) * coalesce(runs, loop_weight(loop_depth)) as cost
  from accesses
  where space = 'shared' and per_request >= 2 * ideal
)
select function_id, 'bank conflicts' as bottleneck, 'high' as confidence, sum(cost) as cost,
  concat('A shared access takes ', round(first_value(per_request order by cost desc, pc), 1), ' wavefronts where ',
    round(first_value(ideal order by cost desc, pc), 1), ' would do', case when count(*) > 1 then concat(' (the worst of ', count(*), ')') end) as evidence,
  'Pad the rows or swizzle the index; `cuxray solve` looks for a way that works.' as suggestion,
  'Triton lays out shared memory itself, for tl.dot, tl.trans and reductions across warps. Try another num_warps or tile shape, or reduce along the contiguous axis.' as triton_suggestion,
  'Inductor chose the tile. Let it time others, with torch.compile(mode="max-autotune"), or make the dimension that is reduced the contiguous one.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) as pc, source_file, line
from wasteful
group by function_id, source_file, line;
