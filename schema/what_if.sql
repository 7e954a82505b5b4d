-- One row per function and GPU from Volta on: how it would fit there, and where it would sit on the roofline.
--
-- lacks: machine_code
-- none: unit
-- unknown: occupancy_pct, blocks_per_sm, occupancy_limiter, blocks_per_wave by block
-- at_most: occupancy_pct, blocks_per_sm, blocks_per_wave by dynamic_shared, linking
create table what_if (
  -- The function.
  function_id bigint not null references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The image's target, such as `sm_90a` or `compute_80`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- A name in `gpus`.
  gpu text not null,
  -- Its architecture.
  gpu_arch text not null,
  -- `native` if the GPU runs this very code; else `projected`, as if a build for it came out the same.
  basis text check (basis in ('native', 'projected')),
  -- As in `kernels`. NULL for PTX, or without a block size.
  occupancy_pct double,
  -- Likewise.
  blocks_per_sm bigint,
  -- Likewise.
  occupancy_limiter text,
  -- The blocks that fill the GPU once.
  blocks_per_wave bigint,
  -- As in `memory_posture`.
  flops_per_byte double,
  -- Likewise.
  unit text,
  -- The GPU's peak on that unit. Tensor work other than FP8 counts at the FP16 rate, and other FP16 work at the FP32 rate.
  peak_tflops double,
  -- The intensity at which that peak meets the memory bandwidth.
  ridge_flops_per_byte double,
  -- The roofline at `flops_per_byte`, if no cache helps.
  attainable_tflops double,
  -- `memory` or `compute`.
  bound text check (bound in ('memory', 'compute')),
  -- In `bound`: `medium` for native code a factor of two from the ridge, unless it is a tiled kernel that
  -- seems bound by memory, where blocks share their tiles through L2. Else `low`.
  confidence text check (confidence in ('medium', 'low'))
) as
with paired as (
  select posture.*, gpus.name as gpu, gpus.arch as gpu_arch, sm_count, bandwidth_gbs,
    case when load_rule(posture.arch, gpus.arch) = 'native' then 'native' else 'projected' end as basis,
    case unit when 'tensor' then tensor_tflops when 'fp8' then fp8_tflops when 'fp64' then fp64_tflops else fp32_tflops end as peak_tflops,
    regs, threads, smem + coalesce(smem_dynamic, 0) as smem_total, barriers,
    launch_limits, block_shape, grid_shape, cluster_size
  from memory_posture as posture
  left join kernels using (function_id, path, arch, sm, name, mangled)
  cross join gpus
  where gpus.sm >= 70
), placed as (
  select * exclude (bound, confidence), 1000 * peak_tflops / bandwidth_gbs as ridge,
    blocks_per_sm(gpu_arch, regs, threads, smem_total, barriers, null, launch_limits, block_shape, grid_shape) as blocks_per_sm
  from paired
)
select *,
  occupancy(gpu_arch, regs, threads, smem_total, barriers, null, launch_limits, block_shape, grid_shape) as occupancy_pct,
  occupancy_limiter(gpu_arch, regs, threads, smem_total, barriers, null, launch_limits, block_shape, grid_shape) as occupancy_limiter,
  blocks_per_wave(gpu_arch, sm_count, blocks_per_sm, cluster_size) as blocks_per_wave,
  round(ridge, 1) as ridge_flops_per_byte,
  case when flops_per_byte < ridge then round(flops_per_byte * bandwidth_gbs / 1000, 3)
    when flops_per_byte >= ridge then peak_tflops end as attainable_tflops,
  case when flops_per_byte < ridge then 'memory' when flops_per_byte >= ridge then 'compute' end as bound,
  case
    when basis = 'native' and (flops_per_byte > 2 * ridge or flops_per_byte < ridge / 2 and reuse < 1) then 'medium'
    when flops_per_byte + ridge is not null then 'low'
  end as confidence
from placed;
