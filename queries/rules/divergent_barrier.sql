-- Some threads of a block provably skip a barrier that others wait at.
--
-- Threads that exit are fine, and so are barriers with a count. Whole warps may meet at different barriers, as
-- those that specialise do, but the lanes of one warp may not. Where the block's size is not known, it is taken
-- to have two warps.
--
-- kind: report
-- needs: machine_code, block, barrier_paths
with skipped as (
  select *, greatest(waiting_thread, skipping_thread) + 1 as least_threads
  from barrier_sites
  where sequel in ('later_barrier', 'access') or sequel = 'own_barrier' and splits_warp and is_aligned
)
select function_id, 100 as impact_pct,
  case when threads is null and least_threads > 32 then 'medium' else 'high' end as confidence,
  concat(
    case when threads is null and least_threads > 32 then concat('In a block of more than ', least_threads - 1, ' threads, thread ') else 'Thread ' end,
    waiting_thread, ' waits at a barrier that thread ', skipping_thread, ' skips',
    case when skipping_threads > 1 then concat(', with ', skipping_threads - 1, ' more') end,
    case when leaves_loop then ', by leaving the loop earlier' when branch_line <> line then concat(', from line ', branch_line) end,
    case sequel
      when 'later_barrier' then '. It arrives at a later barrier in its place'
      when 'access' then '. It goes on to use memory without waiting'
      else '. The lanes of one warp come to different barriers'
    end) as evidence,
  case when leaves_loop then 'Give every thread the same number of turns, and put the condition around the work inside the loop.'
    else 'Move the barrier out of the condition. To synchronize a part of the block, use __syncwarp() or a named barrier with a count.'
  end as suggestion,
  'Triton places barriers itself. Check any inline assembly and tl.debug_barrier(); if there is none, report it to Triton.' as triton_suggestion,
  'Inductor and Triton place barriers themselves. Report it to PyTorch, with the generated kernel.' as inductor_suggestion,
  pc, source_file, line
from skipped
where least_threads <= coalesce(threads, 64)
qualify row_number() over (partition by function_id, source_file, line order by least_threads, leaves_loop desc, pc) = 1;
