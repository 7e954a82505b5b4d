-- One row per NVIDIA product whose figures are known; any other stands for its architecture. Rates
-- are peaks at the boost clock. A figure is NULL where the source gives none.
--
-- none: aliases
-- export: once
-- products: name
-- devices: arch
create table gpus (
  -- Such as `H100` (the SXM part) or `RTX 4090`.
  name text primary key,
  -- Its architecture in `archs`.
  arch text not null,
  -- The architecture's number: 90.
  sm bigint not null,
  -- Multiprocessors.
  sm_count bigint check (sm_count > 0),
  -- The boost clock in MHz.
  boost_mhz bigint,
  -- FP32 TFLOP/s outside the tensor cores.
  fp32_tflops double,
  -- FP64 TFLOP/s outside the tensor cores.
  fp64_tflops double check (fp64_tflops < fp32_tflops),
  -- Dense FP16 TFLOP/s on the tensor cores, with FP32 sums. GeForce cards double it with FP16 sums.
  tensor_tflops double check (tensor_tflops > fp32_tflops),
  -- The same for FP8. NULL before sm_89, which has none.
  fp8_tflops double,
  -- Memory bandwidth in GB/s.
  bandwidth_gbs double,
  -- Other names that it answers to, separated by commas.
  aliases text,
  -- Where the figures come from.
  source text not null,
  -- The L2 cache in MiB.
  l2_mib double
);
