-- Each kernel's `roofline` in the JSON of `report`: an entry for each loop, the largest first.
--
-- kind: report
-- param: peak_tflops double = null -- The GPU's peak rate.
-- param: peak_gbs double = null -- Its memory bandwidth.
with placed as (
  select *, 1000 * $peak_tflops / $peak_gbs as ridge from loop_traffic
),
listed as (
  select function_id,
         array_agg(
           named_struct(
             'header', '0x' || to_hex(header_pc), 'loop_depth', depth, 'instructions', instrs,
             'line_span', case when first_line is not null then [first_line, last_line] end,
             'est_flops_per_warp_iter', flops, 'est_mma_flops_per_warp_iter', tensor_flops,
             'unknown_mma_instructions', uncounted_instrs,
             'est_global_bytes_per_warp_iter', global_bytes, 'est_global_bytes_ideal', ideal_global_bytes,
             'est_traffic_inflation', round(1.0 * global_bytes / nullif(ideal_global_bytes, 0), 2),
             'est_smem_wavefronts_per_iter', wavefronts,
             'est_smem_replay_factor', round(1.0 * wavefronts / nullif(ideal_wavefronts, 0), 2),
             'est_arithmetic_intensity', flops_per_byte, 'approximate_traffic', unanalyzed_accesses > 0,
             'bound', case when flops_per_byte / ridge is not null then named_struct(
               'ridge_flop_per_byte', round(ridge, 1),
               'bound', case when flops_per_byte < ridge then 'memory' else 'compute' end,
               'est_peak_fraction_if_memory_bound', round(least(flops_per_byte / ridge, 1), 3)
             ) end
           ) order by instrs desc, loop_id
         ) as loops
  from placed
  group by function_id
)
select function_id, coalesce(loops, []) as roofline
from kernels left join listed using (function_id)
where instrs is not null;
