-- The status of single kernels on each GPU. Those that are native on all are left out.
--
-- A stub comes first, since it alone can fail without an error. Instances of one template that fare
-- alike share a row, unless all kernels are asked for.
--
-- kind: report
-- param: all boolean = false -- List every kernel, native ones too.
-- param: brief boolean = false -- Give each status as its mark, and each file as its number.
-- param: top bigint = null -- How many rows of the matrix to give.
with outcomes as (
  select path, group_id, array_agg(device order by device) as devices, array_agg(status order by device) as statuses,
         min(array_position(['stub', 'missing', 'cannot_launch', 'driver_too_old', 'unknown', 'not_guaranteed', 'jit', 'native'], status)) as rank
  from load_groups
  group by path, group_id
  having $all or not bool_and(status = 'native')
),
-- Any one GPU lists the kernels of each group, though it may pass over the opaque inputs of a link.
kernels as (
  select path, rank, devices, statuses, coalesce(name, '(opaque)') as name, coalesce(mangled, '(opaque)') as mangled
  from outcomes left join (select group_id as own_group, name, mangled from load_rows where device = 'sm_90') on own_group = group_id
),
alike as (
  select case when count(*) = 1 then min(name) else name_template(min(name)) end as name,
         count(*) as kernels, path, min(mangled) as mangled, rank, devices, statuses
  from kernels
  group by path, rank, devices, statuses, case when $all then mangled else name_template(name) end
  order by rank, kernels desc, name, path, mangled
  limit $top
)
select name, kernels, case when $brief then cast(nth as text) else regexp_replace(path, '.*[/!]', '') end as file,
       path, mangled, device, case when $brief then mark else outcome end as status
from (select *, unnest(devices) as device, unnest(statuses) as outcome from alike)
join (select status as marked, mark from load_marks) on marked = outcome
join (select path as numbered, row_number() over (order by path) as nth from load_groups group by path) on numbered = path
order by rank, kernels desc, name, path, mangled, device;
