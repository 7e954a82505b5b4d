-- A loop reads global memory one or two bytes at a time, where wider loads would fetch the same data.
--
-- That is so if a warp's lanes read neighbouring elements, or if one thread does. A gather, a column and a value that all
-- lanes share are not counted. Nor is a function whose loops also have wide loads: its narrow ones are for the
-- remainder, for unaligned data, or for a few scales.
--
-- kind: report
-- needs: machine_code, global_addresses, generic_addresses
with narrow as (
  select function_id, pc, width, lane_stride, source_file, line, coalesce(runs, loop_weight(loop_depth)) as weight
  from accesses
  where space = 'global' and direction = 'load' and width <= 2 and loop_depth > 0
), adjacent as (
  select function_id, pc, true as is_adjacent from instruction_weights where idiom = 'adjacent_load'
), mergeable as (
  select * from narrow left join adjacent using (function_id, pc)
  -- Records of 3 or 18 bytes cannot all be aligned for a wider load.
  where lane_stride = width or is_adjacent and coalesce(lane_stride, 0) % (2 * width) = 0
), traffic as (
  select function_id, sum(weight) as all_loads
  from instruction_weights
  where category in ('global_load', 'async_copy', 'tma') and loop_depth > 0
  group by function_id
  having bool_and(category = 'global_load' and width <= 4)
), lines as (
  select function_id, source_file, line, count(*) as loads, sum(weight) as weight, max(all_loads) as all_loads,
    first_value(pc order by weight desc, pc) as pc, first_value(width order by weight desc, pc) as width,
    bool_and(is_adjacent is not null) as is_adjacent
  from mergeable join traffic using (function_id)
  group by function_id, source_file, line
)
select function_id, 'narrow loads' as bottleneck, 'medium' as confidence,
  -- A load takes a turn in L1 whatever its width, and one of 16 bytes would stand for eight or more.
  4 * sum(weight) as cost,
  concat('Loops read global memory ', arg_max(width, weight), ' B per thread at a time (', sum(loads),
    case sum(loads) when 1 then ' load' else ' loads' end, '), from neighbouring addresses') as evidence,
  concat(case when bool_and(is_adjacent) then 'Load each run of elements' else 'Give each thread a run of elements, and load it' end,
    ' as one aligned vector of up to 16 bytes, such as ', case arg_max(width, weight) when 1 then 'uchar4' else 'half2' end, ' or uint4.') as suggestion,
  'Give each thread several elements, by a larger tile or a lower num_warps, and show that offsets and strides are multiples of 16, with tl.multiple_of. A mask needs such a bound too.' as triton_suggestion,
  'Make the tensors contiguous, pad their last dimension to a multiple of 16, and compile with dynamic=False so that Inductor knows it.' as inductor_suggestion,
  first_value(pc order by weight desc, pc) as pc,
  first_value(source_file order by weight desc, pc) as source_file,
  first_value(line order by weight desc, pc) as line
from lines
group by function_id
having sum(weight) >= 0.5 * max(all_loads);
