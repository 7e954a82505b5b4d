-- What grew between the first and the last build of each series, the most first.
--
-- kind: fleet
-- param: build text = 'build' -- The label that orders builds. It is compared as text, so use dates or padded numbers.
-- param: series text = 'package' -- The label that says which builds follow each other.
-- param: since text = '' -- Leave out builds before this one.
with builds as (
  select artifact_id,
         coalesce(max(case when label = $series then label_value end), '') as series,
         max(case when label = $build then label_value end) as build
  from labels
  where artifact_id in (select artifact_id from artifacts)
  group by artifact_id
  having max(case when label = $build then label_value end) is not null
),
sizes as (
  select series, build, sum(file_size) as file_size, sum(device_file_size) as device_file_size,
         row_number() over (partition by series order by build) as from_first,
         row_number() over (partition by series order by build desc) as from_last
  from builds join artifacts on artifacts.artifact_id = builds.artifact_id
  where build >= $since
  group by series, build
)
select series, min(build) as first_build, max(build) as last_build,
       max(case when from_last = 1 then file_size end) as file_size,
       max(case when from_last = 1 then file_size end) - max(case when from_first = 1 then file_size end) as growth,
       max(case when from_last = 1 then device_file_size end)
         - max(case when from_first = 1 then device_file_size end) as device_growth
from sizes
group by series
order by growth desc, series;
