-- Every kernel of `report_facts` with its `place`, which is 1 for the worst.
--
-- With a profile, the longest comes first. Otherwise a launch that fails does, then spills, then low occupancy. Among those, each template has
-- its turn before any has a second, so that one family of kernels does not fill the list.
-- The other queries of `report` read these rows as `report_kernels`.
--
-- kind: report
-- provides: report_kernels
-- param: top bigint = null -- How many kernels get a closer look.
with graded as (
  -- Each sort copies its rows, so they leave their long names behind.
  select function_id, template, duration_ns,
         case when launch_error is not null then 0 when spill_bytes > 0 then 1 else 2 end as grade,
         row_number() over (
           order by launch_error is null, spill_bytes desc nulls last, occupancy_pct, regs desc nulls last,
                    name, arch, function_id
         ) as badness
  from (select function_id, arch, left(name, 64) as name, text_hash(template) as template, duration_ns, launch_error, spill_bytes, occupancy_pct, regs from report_facts)
),
turns as (
  select *, row_number() over (partition by template order by badness) as turn from graded
),
placed as (
  select function_id, cast(row_number() over (order by duration_ns desc, grade, turn, badness) as bigint) as place from turns
)
select report_facts.*, place, place <= coalesce($top, place) as is_shown
from placed join report_facts using (function_id);
