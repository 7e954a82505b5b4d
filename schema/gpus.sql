-- One row per NVIDIA product that can be named as a device. Rates are peaks at the boost clock. A
-- figure is NULL where the source gives none.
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
  -- Dense FP16 TFLOP/s on the tensor cores.
  tensor_tflops double check (tensor_tflops > fp32_tflops),
  -- Memory bandwidth in GB/s.
  bandwidth_gbs double,
  -- Other names that it answers to, separated by commas.
  aliases text,
  -- Where the figures come from.
  source text not null
);
