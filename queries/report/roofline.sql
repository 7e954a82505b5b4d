-- What a kernel is bound by at the given peaks, as a line of its card.
--
-- kind: report
-- param: peak_tflops double = null -- The GPU's peak rate.
-- param: peak_gbs double = null -- Its memory bandwidth.
with judged as (
  select function_id, flops_per_byte,
         case when flops_per_byte * $peak_gbs < 1000 * $peak_tflops then 'memory'
              when flops_per_byte * $peak_gbs >= 1000 * $peak_tflops then 'compute' end as bound
  from memory_posture
  where flops_per_byte is not null
)
select function_id, 'roofline' as label,
       concat('about ', round(flops_per_byte, 2), ' operations per byte', ', bound by ' || bound) as detail
from judged
order by function_id;
