-- Dynamic shared memory keeps at least half of the warps that would fit off each SM.
--
-- Kernels that use the tensor cores trade warps for large tiles on purpose. Of one that is not matched,
-- that cannot be told.
--
-- kind: report
-- needs: launches
with starved as (
  select *, occupancy(gpu_arch, regs, threads, smem_total - smem_dynamic) as without_pct
  from launch_shapes s
  left anti join (select function_id from instruction_weights where category = 'tensor') t on t.function_id = s.function_id
  where occupancy_limiter = 'shared_memory' and occupancy_pct < 50 and waves > 1
)
select function_id, first_launch_id, 'occupancy' as bottleneck,
  case when function_id is null then 'low' else 'medium' end as confidence,
  -- More warps hide more latency, but far from in proportion.
  sum(of_kernel * 40 * (1 - occupancy_pct / without_pct)) as impact_pct,
  concat(bytes(arg_max(smem_dynamic, of_kernel)), ' of dynamic shared memory cut occupancy from ',
    round(arg_max(without_pct, of_kernel), 1), '% to ', round(arg_max(occupancy_pct, of_kernel), 1), '%',
    case when sum(of_kernel) < 0.995 then concat(', in ', cast(100 * sum(of_kernel) as bigint), '% of its time') end) as evidence,
  'Hold a smaller tile or fewer stages in shared memory, or give each block more threads.' as suggestion,
  'Lower num_stages, use smaller tiles, or raise num_warps.' as triton_suggestion,
  'Inductor chose the tile. Let it time others, with torch.compile(mode="max-autotune").' as inductor_suggestion
from starved
where without_pct >= 2 * occupancy_pct
group by function_id, first_launch_id;
