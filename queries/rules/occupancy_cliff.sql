-- A few registers or shared bytes less would fit another block on each SM.
--
-- It needs a block size. It passes over kernels that already spill, that use the tensor cores (their
-- tiles are chosen to fill the SM), or whose shared memory is all dynamic and of unknown size.
--
-- kind: report
with uses as (
  select function_id, bool_or(category = 'tensor') as tensor, bool_or(category = 'shared_load') as shared
  from instruction_weights
  where category in ('tensor', 'shared_load')
  group by function_id
), cliffs as (
  select function_id, regs, threads, occupancy_pct, smem + coalesce(smem_dynamic, 0) as smem_total,
    unnest(occupancy_cliffs(arch, regs, threads, smem + coalesce(smem_dynamic, 0), barriers)) as cliff
  from kernels left join uses using (function_id)
  where occupancy_pct > 0 and occupancy_pct < 50 and stack = 0 and not uses_setmaxnreg and tensor is not true
    and (shared is not true or smem > 0 or smem_dynamic is not null)
)
select function_id, 'occupancy' as bottleneck, 'medium' as confidence,
  -- More warps hide more latency, but far from in proportion.
  40 * (1 - occupancy_pct / cliff['occupancy_pct']) as impact_pct,
  concat('Occupancy is ', round(occupancy_pct, 1), '% with ', threads, ' threads, and would be ', cliff['summary']) as evidence,
  case cliff['resource']
    when 'registers' then concat('Try __launch_bounds__(', threads, ', ', cliff['blocks_per_sm'], '), and check that nothing spills.')
    else concat('Use ', -cliff['delta'], ' bytes less shared memory in each block.')
  end as suggestion
from cliffs
where cliff['kind'] = 'gain'
  and -cliff['delta'] <= case cliff['resource'] when 'registers' then least(8, regs / 10) else smem_total / 20 end;
