-- Kernels, code, registers and spills of each build.
--
-- kind: fleet
-- param: build text = 'build' -- The label that orders builds. Whole numbers are compared as numbers, and all else as text.
-- param: series text = 'package' -- The label that says which builds follow each other.
with labelled as (
  select artifact_id,
         coalesce(max(case when label = $series then label_value end), '') as series,
         max(case when label = $build then label_value end) as build
  from labels
  where artifact_id in (select artifact_id from artifacts)
  group by artifact_id
  having max(case when label = $build then label_value end) is not null
),
builds as (
  select labelled.*, case when translate(build, '0123456789', '') = '' then lpad(build, 40, '0') else build end as place
  from labelled
),
totals as (
  select artifact_id, count(*) as kernels, sum(code_size) as code_size, max(regs) as max_regs,
         count(case when spill_bytes > 0 then 1 end) as spilling_kernels, sum(spill_bytes) as spill_bytes
  from kernels
  group by artifact_id
)
select series, build, count(*) as artifacts, coalesce(sum(kernels), 0) as kernels, sum(code_size) as code_size,
       max(max_regs) as max_regs, sum(spilling_kernels) as spilling_kernels, sum(spill_bytes) as spill_bytes
from builds left join totals on totals.artifact_id = builds.artifact_id
group by series, place, build
order by series, place, build;
