-- One row per kernel and GPU, with the counts and the estimated time of the launch that `--grid`, `--threads` and `--arg`
-- describe. Of a fatbin's images, only the one that suits the GPU best has rows, unless `--arch` chooses.
-- docs/estimates.md has the method.
--
-- compiled: *
-- none: least_time_us, most_time_us, unknown_cause, unknown_pc, unknown_reason
-- unknown: blocks_per_sm, waves, grid_shape, block_shape, instructions, load_sectors, store_sectors, atomic_sectors, shared_wavefronts by unknown_reason
-- unknown: l2_bytes, dram_bytes, time_us, bound, issue_us, alu_us, fma_us, fp64_us, special_us, tensor_us, l1_us, constant_us, l2_us, dram_us, atomic_us, barrier_us, fetch_us, dispatch_us, latency_us by unknown_reason
-- at_most: blocks_per_sm by case when unknown_cause = 'launch' then unknown_reason end
-- export: never
-- products: device
create table estimates (
  -- The kernel.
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
  -- The GPU, as in `gpus`: each of `--device`, else that of a profile, else the one of the kernel's architecture with the most bandwidth.
  device text not null,
  -- Whether that GPU can run this image. If not, the estimate is for code like it.
  is_native boolean not null,
  -- `measured` for native code on the GPUs that the model was measured on, the H100 and H200; else `extrapolated`.
  calibration text not null check (calibration in ('measured', 'extrapolated')),
  -- The grid, such as `32,32`.
  grid_shape text,
  -- The block.
  block_shape text,
  -- The blocks that one of the GPU's SMs holds.
  blocks_per_sm bigint,
  -- The grid's blocks over those that the whole GPU holds.
  waves double,
  -- Instructions that warps execute.
  instructions bigint,
  -- 32-byte sectors of global memory that loads and asynchronous copies ask L1 for.
  load_sectors bigint,
  -- Those that stores write.
  store_sectors bigint,
  -- Those that atomics visit.
  atomic_sectors bigint,
  -- Wavefronts of accesses to shared memory. Shuffles and the operands of `wgmma` are left out.
  shared_wavefronts bigint,
  -- An estimate of the bytes between the SMs and L2.
  l2_bytes bigint,
  -- An estimate of the bytes between L2 and DRAM, when the launch follows another like it.
  dram_bytes bigint,
  -- The estimated time in microseconds.
  time_us double,
  -- The resource with the greatest of the times below.
  bound text check (bound in ('issue', 'alu', 'fma', 'fp64', 'special', 'tensor', 'l1', 'constant', 'l2', 'dram', 'atomic', 'barrier', 'fetch', 'dispatch', 'latency')),
  -- The time that the busiest SM's schedulers alone would take to issue its instructions and read their registers.
  issue_us double,
  -- Likewise its pipe for integer additions, logic, shifts, comparisons and selections.
  alu_us double,
  -- Its pipe for integer products and half precision, and up to sm_80 for FP32.
  fma_us double,
  -- Its FP64 pipe.
  fp64_us double,
  -- Its pipe for special functions and conversions.
  special_us double,
  -- Its tensor cores.
  tensor_us double,
  -- Its pipe for shared memory, L1 and shuffles.
  l1_us double,
  -- Its loads of constants.
  constant_us double,
  -- Its share of L2, or its port to L2.
  l2_us double,
  -- DRAM.
  dram_us double,
  -- The atomics on the busiest line or slice of L2.
  atomic_us double,
  -- The busiest SM's barriers.
  barrier_us double,
  -- Fetching instructions that do not fit their cache.
  fetch_us double,
  -- Starting the blocks.
  dispatch_us double,
  -- `time_us` less the greatest of those above: the time in which warps wait with nothing to hide it, and the launch itself.
  latency_us double,
  -- Where loaded data decides a branch or an address, the time for the kindest data.
  least_time_us double,
  -- That for the harshest. If it is at most a quarter more, it is also `time_us`.
  most_time_us double,
  -- Why `time_us` is NULL.
  unknown_cause text check (unknown_cause in ('launch', 'argument', 'data', 'descriptor', 'unmodelled', 'endless', 'device')),
  -- The instruction at which the estimate stopped.
  unknown_pc bigint,
  -- The cause in words, and what would settle it.
  unknown_reason text
);
