-- When each kernel ran, from the first launch of its profile, in a lane for each stream.
--
-- Past `most` launches, neighbours in a lane share a row, which goes to the kernel of the longest.
--
-- kind: report
-- param: most bigint = 50000 -- About how many rows to give.
with timed as (
  select path, rank as process, device, stream, first_launch_id, gpu, duration_ns,
         start_ns - min(start_ns) over (partition by path) as start_ns,
         (cast(row_number() over (partition by path, rank, device, stream order by launch_id) as bigint) - 1)
           / ((count(*) over () - 1) / $most + 1) as run
  from launches
  where start_ns is not null and duration_ns is not null
),
runs as (
  select path, process, device, stream, min(gpu) as gpu, min(start_ns) as start_ns, max(start_ns + duration_ns) as end_ns,
         count(*) as launches, first_value(first_launch_id order by duration_ns desc, first_launch_id) as longest
  from timed
  group by path, process, device, stream, run
)
select path, process, device, stream, gpu, start_ns, end_ns, runs.launches, rank
from runs join hot_kernels on first_launch_id = longest
order by path, process, device, stream, start_ns;
