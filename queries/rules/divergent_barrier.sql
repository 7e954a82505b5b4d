-- Some threads of a block provably skip a barrier that others wait at.
--
-- Threads that exit are fine, and so are barriers with a count. Whole warps may meet at different barriers, as
-- those that specialise do, but the lanes of one warp may not. Where the block's size is not known, it is taken
-- to have two warps.
--
-- Unrolling copies a barrier, and the threads that skip a copy may be those with more turns. So if a line has
-- several, the evidence does not say which side waits.
--
-- kind: report
-- needs: machine_code, block, barrier_paths
with sites as (
  select *, count(*) over (partition by function_id, source_file, line) > 1 as may_be_copy
  from barrier_sites
  where function_id in (select function_id from barrier_sites where sequel <> 'exit')
), skipped as (
  select *, greatest(waiting_thread, skipping_thread) + 1 as least_threads
  from sites
  where sequel in ('later_barrier', 'access') or sequel = 'own_barrier' and splits_warp and is_aligned
)
select function_id, 100 as impact_pct,
  case when threads is null and least_threads > 32 then 'medium' else 'high' end as confidence,
  concat(
    case when threads is null and least_threads > 32 then concat('In a block of more than ', least_threads - 1, ' threads, thread')
      when block_index is not null then concat('In block ', block_index, ', thread') else 'Thread' end,
    case when may_be_copy then
      concat('s ', least(waiting_thread, skipping_thread), ' and ', least_threads - 1, ' do not pass the same barriers: one waits where the other does not')
    else concat(' ', waiting_thread, ' waits at a barrier that thread ', skipping_thread, ' skips',
      case when skipping_threads > 1 then concat(', with ', skipping_threads - 1, ' more') end,
      case when leaves_loop then ', by leaving the loop earlier' end)
    end,
    case when not leaves_loop and branch_line <> line then concat(', from line ', branch_line) end,
    case sequel
      when 'later_barrier' then '. It arrives at a later barrier in its place'
      when 'access' then '. It goes on to use memory without waiting'
      else '. The lanes of one warp come to different barriers'
    end) as evidence,
  case when leaves_loop then 'Give every thread the same number of turns, and put the condition around the work inside the loop.'
    else concat('Move the barrier out of the condition', case when may_be_copy then ', or in a loop give every thread the same number of turns' end,
      '. To synchronize a part of the block, use __syncwarp() or a named barrier with a count.')
  end as suggestion,
  'Triton places barriers itself. Check any inline assembly and tl.debug_barrier(); if there is none, report it to Triton.' as triton_suggestion,
  'Inductor and Triton place barriers themselves. Report it to PyTorch, with the generated kernel.' as inductor_suggestion,
  pc, source_file, line
from skipped
where least_threads <= coalesce(threads, 64)
qualify row_number() over (partition by function_id, source_file, line order by least_threads, leaves_loop desc, pc) = 1;
