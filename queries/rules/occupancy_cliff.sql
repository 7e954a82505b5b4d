-- A few registers or shared bytes less would fit another block on each SM.
--
-- It passes over kernels that already spill, or that use the tensor cores, whose tiles are chosen to fill the SM.
--
-- kind: report
-- needs: machine_code, block, dynamic_shared, linking
with uses as (
  select distinct function_id, true as tensor from instruction_weights where category = 'tensor'
), cliffs as (
  select function_id, regs, threads, occupancy_pct, smem + coalesce(smem_dynamic, 0) as smem_total,
    unnest(occupancy_cliffs(launch_arch, regs, threads, smem + coalesce(smem_dynamic, 0), barriers, null, launch_limits)) as cliff
  from kernels left join uses using (function_id)
  where occupancy_pct > 0 and occupancy_pct < 50 and stack = 0 and not uses_setmaxnreg and tensor is not true
    and (not uses_smem_dynamic or smem_dynamic is not null) and needs_linking is not true
)
select function_id, 'occupancy' as bottleneck, 'medium' as confidence,
  -- More warps hide more latency, but far from in proportion.
  40 * (1 - occupancy_pct / cliff['occupancy_pct']) as impact_pct,
  concat('Occupancy is ', round(occupancy_pct, 1), '% with ', threads, ' threads, and would be ', cliff['summary']) as evidence,
  case cliff['resource']
    when 'registers' then concat('Try __launch_bounds__(', threads, ', ', cliff['blocks_per_sm'], '), and check that nothing spills.')
    else concat('Use ', -cliff['delta'], ' bytes less shared memory in each block.')
  end as suggestion,
  case cliff['resource']
    when 'registers' then concat('Try maxnreg=', cliff['at'], ', or a smaller tile, and check that nothing spills.')
    else 'Lower num_stages, or use a smaller tile.'
  end as triton_suggestion,
  'Inductor chose the tile. Let it time others, with torch.compile(mode="max-autotune").' as inductor_suggestion
from cliffs
where cliff['kind'] = 'gain'
  and -cliff['delta'] <= case cliff['resource'] when 'registers' then least(8, regs / 10) else smem_total / 20 end;
