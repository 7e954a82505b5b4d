-- The choices of the GPU selector: each product, and each architecture that has none.
--
-- Reads `page_kernels`, the rows of `page/worst` or `page/advised`.
--
-- kind: report
select coalesce(name, archs.arch) as name, archs.arch, generation
from archs left join gpus on gpus.arch = archs.arch
where archs.sm >= 70 and archs.sm <> 101 or archs.arch in (select device_arch(arch) from page_kernels)
order by archs.sm, tensor_tflops is null, sm_count desc nulls last, length(name), name;
