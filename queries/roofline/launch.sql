-- The shortest time in which a GPU can move so many bytes and do so many multiply-adds.
--
-- An SM's rate per cycle is that of the best product of its architecture in `gpus`. A figure that is
-- missing leaves the times that need it NULL.
--
-- kind: report
-- param: bytes double -- Traffic to and from DRAM.
-- param: macs double = 0 -- Multiply-adds.
-- param: precision text = 'int8' -- Of their inputs: int8, fp16, fp32 or fp64.
-- param: tensor boolean = false -- Whether they run on the tensor cores.
-- param: gpu_arch text = null -- The architecture.
-- param: sms bigint = null -- Multiprocessors.
-- param: ghz double = null -- Their clock.
-- param: peak_gbs double = null -- The memory bandwidth.
with rates as (
  select max(power(2.0, round(log2(5e5 * case
      when $tensor then tensor_tflops * case $precision when 'int8' then 2 when 'fp16' then 1 when 'fp32' then 0.5 end
      when $precision = 'fp64' then fp64_tflops
      when $precision = 'fp32' then fp32_tflops
      -- 64 lanes of dp4a, and pairs of halves.
      when $precision = 'int8' then 256 * sm_count * boost_mhz / 5e5
      else 2 * fp32_tflops
    end / sm_count / boost_mhz)))) as macs_per_cycle
  from gpus
  where arch = $gpu_arch
), times as (
  select round($bytes / $peak_gbs / 1e3, 3) as memory,
    case when $macs = 0 then 0 else round($macs / (macs_per_cycle * $sms * $ghz) / 1e3, 3) end as compute
  from rates
)
select case when memory >= compute then memory when memory < compute then compute end as t_ideal_us,
  memory as t_mem_ideal_us, compute as t_compute_ideal_us,
  case when memory >= compute then 'memory' when memory < compute then 'compute' end as bound
from times;
