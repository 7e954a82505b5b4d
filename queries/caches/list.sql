-- Each input as a JIT cache, with its kernels and its bytes on disk.
--
-- kind: report
-- param: names text = '' -- The name of each input, with commas between them.
with compiled as (
  select artifact_id, count(*) as kernels, string_agg(distinct arch, ' ' order by arch) as archs
  from kernels
  group by artifact_id
)
select split_part($names, ',', artifact_id) as cache, path, coalesce(kernels, 0) as kernels, archs,
       device_file_size, file_size
from artifacts
left join compiled using (artifact_id)
order by artifact_id;
