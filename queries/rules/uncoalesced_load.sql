-- A warp's global load touches at least twice the sectors that its data needs.
--
-- The cache may save the rest for a later load, but each sector still takes a turn in it.
-- One sector more is what a misaligned start costs, and does not count.
--
-- kind: report
-- needs: machine_code, global_addresses, generic_addresses
with wasteful as (
  select function_id, pc, width, lane_stride, per_request, ideal, source_file, line,
    4 * (per_request - ideal) * coalesce(runs, loop_weight(loop_depth)) as cost
  from accesses
  where space = 'global' and direction = 'load' and is_uncoalesced(per_request, ideal)
)
select function_id, 'uncoalesced loads' as bottleneck, sum(cost) as cost,
  -- A vector uses half of its sector, and the thread's next load mostly takes the other half.
  case when min(width) < 16 then 'medium' else 'low' end as confidence,
  concat('A global load of ', first_value(width order by cost desc, pc), ' B per thread touches ',
    round(first_value(per_request order by cost desc, pc), 1), ' sectors where ',
    round(first_value(ideal order by cost desc, pc), 1), ' would do', case when count(*) > 1 then concat(' (the worst of ', count(*), ')') end) as evidence,
  concat('Let neighbouring threads read neighbouring addresses: swap the indices, use a struct of arrays, or go through shared memory.',
    case when min(width) < 16 then ' If each thread reads a run of elements, make that one access to an aligned vector type.' end) as suggestion,
  case
    -- The line's accesses fill the gaps between the lanes, so the data is contiguous and only vectors are missing.
    when min(width) < 16 and max(lane_stride) <= least(sum(width), 64)
    then 'Each thread takes its run of elements one at a time. Show that pointers, offsets and the bound of the mask are multiples of 16, with tl.multiple_of.'
    when min(width) < 16
    then 'Let a tile axis run along memory with a stride that is the constant 1, and say so with tl.max_contiguous and tl.multiple_of where Triton cannot see it.'
    else 'Each thread reads more than 16 bytes in a row. Use a smaller tile or a higher num_warps, or one dtype for all tensors.'
  end as triton_suggestion,
  case
    when min(width) < 16 and max(lane_stride) <= least(sum(width), 64)
    then 'Each thread takes its run of elements one at a time. Pad the last dimension to a multiple of 16, and compile with dynamic=False so that Inductor knows it.'
    when min(width) < 16
    then 'Lay the input out as it is read: call .contiguous() after a transpose or a strided slice, or keep one memory_format throughout.'
    else 'Each thread reads more than 16 bytes in a row. Use one dtype for all tensors, or let Inductor time other tiles, with torch.compile(mode="max-autotune").'
  end as inductor_suggestion,
  first_value(pc order by cost desc, pc) as pc, source_file, line
from wasteful
group by function_id, source_file, line;
