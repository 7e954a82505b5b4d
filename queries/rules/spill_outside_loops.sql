-- Registers are spilled, but not inside a loop.
--
-- It is paid once for each thread, so it matters in short or fully unrolled kernels.
--
-- kind: report
-- needs: machine_code, spills
with lines as (
  select function_id, source_file, line, sum(bytes) as bytes, max(loop_depth) as loop_depth,
    first_value(pc order by loop_depth desc, pc) as pc
  from spill_sites
  where space = 'local'
  group by all
), costs as (
  select function_id, sum(cost) as cost
  from instruction_weights
  where idiom = 'spill' and category in ('local_load', 'local_store')
  group by all
), limits as (
  -- Registers are handed out eight at a time.
  select function_id as owner_id, max_block_size(arch, regs) >= 2 * threads as fits_twice,
    case when regs > 248 then 'thread' when max_block_size(arch, regs + 8) < threads then 'block' end as register_limit
  from (select function_id, arch, regs from functions where beside_sass is not true) f
  left join (select function_id, threads from kernels) k using (function_id)
)
select function_id, 'register spills' as bottleneck, 'medium' as confidence, coalesce(max(cost), 0) as cost,
  concat(sum(bytes), ' bytes per thread are spilled or refilled, none of them in a loop') as evidence,
  case max(register_limit)
    when 'thread' then 'A thread can have no more registers, so compute values nearer to their use.'
    when 'block' then 'A block of this size can have no more registers. Use fewer threads, or compute values nearer to their use.'
    else 'Allow more registers (__launch_bounds__, -maxrregcount), or compute values nearer to their use.'
  end as suggestion,
  concat('Use a smaller tile, or loop over its parts', case
    when max(register_limit) is null then ', or raise maxnreg'
    -- More warps share the tile, which helps while the SM has registers for them.
    when bool_or(fits_twice) then ', or raise num_warps' end, '.') as triton_suggestion,
  'Let Inductor time other tiles, with torch.compile(mode="max-autotune"), or fuse less, with a lower torch._inductor.config.max_fusion_size.' as inductor_suggestion,
  first_value(pc order by bytes desc, pc) as pc,
  first_value(source_file order by bytes desc, pc) as source_file,
  first_value(line order by bytes desc, pc) as line
from lines left join costs using (function_id) left join limits on owner_id = lines.function_id
group by function_id
having coalesce(max(loop_depth), 0) = 0;
