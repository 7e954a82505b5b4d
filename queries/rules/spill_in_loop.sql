-- Registers are spilled or refilled inside a loop.
--
-- Each turn then goes through local memory, and waits for it.
--
-- kind: report
-- needs: machine_code, spills
with lines as (
  select function_id, source_file, line, sum(bytes) as bytes, max(loop_depth) as loop_depth,
    first_value(pc order by loop_depth desc, pc) as pc
  from spill_sites
  where space = 'local' and loop_depth > 0
  group by all
), costs as (
  select function_id, sum(cost) as cost
  from instruction_weights
  where idiom = 'spill' and category in ('local_load', 'local_store') and loop_depth > 0
  group by all
), limits as (
  -- Registers are handed out eight at a time.
  select function_id as owner_id, max_block_size(arch, regs) >= 2 * threads as fits_twice,
    case when regs > 248 then 'thread' when max_block_size(arch, regs + 8) < threads then 'block' end as register_limit
  from (select function_id, arch, regs from functions where beside_sass is not true) f
  left join (select function_id, threads from kernels) k using (function_id)
)
select function_id, 'register spills' as bottleneck, 'high' as confidence, coalesce(max(cost), 0) as cost,
  concat(sum(bytes), ' bytes per thread are spilled or refilled inside loops, down to depth ', max(loop_depth)) as evidence,
  case max(register_limit)
    when 'thread' then 'A thread can have no more registers, so keep less alive in the loop: a smaller tile per thread, less unrolling.'
    when 'block' then 'A block of this size can have no more registers. Use fewer threads, or keep less alive in the loop: a smaller tile per thread, less unrolling.'
    else 'Allow more registers (__launch_bounds__, -maxrregcount), or keep less alive in the loop: a smaller tile per thread, less unrolling.'
  end as suggestion,
  concat('Use smaller tiles or a lower num_stages', case
    when max(register_limit) is null then ', or raise maxnreg'
    -- More warps share the tile, which helps while the SM has registers for them.
    when bool_or(fits_twice) then ', or raise num_warps' end, '.') as triton_suggestion,
  'Let Inductor time other tiles, with torch.compile(mode="max-autotune"), or fuse less, with a lower torch._inductor.config.max_fusion_size.' as inductor_suggestion,
  first_value(pc order by bytes desc, pc) as pc,
  first_value(source_file order by bytes desc, pc) as source_file,
  first_value(line order by bytes desc, pc) as line
from lines left join costs using (function_id) left join limits on owner_id = lines.function_id
group by function_id;
