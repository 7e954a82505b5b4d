-- The first build in which each kernel spilled more than in the build before.
--
-- A kernel is followed by its `match_key` and architecture. One that spills from its first build on
-- has not regressed; nor is a build whose spills are unknown compared.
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
  select labelled.*, dense_rank() over (
    order by case when translate(build, '0123456789', '') = '' then lpad(build, 40, '0') else build end, build
  ) as place
  from labelled
),
spilling as (
  select distinct match_key from kernels where spill_bytes > 0
),
history as (
  select series, k.match_key, arch, build, place, max(spill_bytes) as spill_bytes
  from spilling s
  join kernels k on k.match_key = s.match_key
  join builds b on b.artifact_id = k.artifact_id
  where spill_bytes is not null
  group by series, k.match_key, arch, build, place
),
steps as (
  select series, match_key, arch, build, place, spill_bytes,
         lag(build) over (partition by series, match_key, arch order by place) as previous_build,
         lag(spill_bytes) over (partition by series, match_key, arch order by place) as previous_spill_bytes
  from history
),
regressions as (
  select steps.*, row_number() over (partition by series, match_key, arch order by place) as nth
  from steps
  where spill_bytes > previous_spill_bytes
)
select series, match_key, arch, build, spill_bytes, previous_build, previous_spill_bytes
from regressions
where nth = 1
order by series, place, match_key, arch;
