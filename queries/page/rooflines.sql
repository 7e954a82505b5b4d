-- Where each kernel sits on the roofline of each GPU.
--
-- kind: report
select function_id, gpu, unit, flops_per_byte, peak_tflops, ridge_flops_per_byte, attainable_tflops, bound
from what_if
order by function_id, gpu;
