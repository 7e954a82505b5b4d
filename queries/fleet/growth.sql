-- What grew between the first and the last build of each series, the most first.
--
-- kind: fleet
-- param: build text = 'build' -- The label that orders builds. Whole numbers are compared as numbers, and all else as text.
-- param: series text = 'package' -- The label that says which builds follow each other.
-- param: since text = '' -- Leave out builds before this one.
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
sizes as (
  select series, build, sum(file_size) as file_size, sum(device_file_size) as device_file_size,
         row_number() over (partition by series order by place, build) as from_first,
         row_number() over (partition by series order by place desc, build desc) as from_last
  from builds join artifacts on artifacts.artifact_id = builds.artifact_id
  where $since = '' or place >= case when translate($since, '0123456789', '') = '' then lpad($since, 40, '0') else $since end
  group by series, place, build
)
select series, max(case when from_first = 1 then build end) as first_build,
       max(case when from_last = 1 then build end) as last_build,
       max(case when from_last = 1 then file_size end) as file_size,
       max(case when from_last = 1 then file_size end) - max(case when from_first = 1 then file_size end) as growth,
       max(case when from_last = 1 then device_file_size end)
         - max(case when from_first = 1 then device_file_size end) as device_growth
from sizes
group by series
order by growth desc, series;
