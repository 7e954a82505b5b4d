-- What makes a kernel's figures untrue or its launch fail.
--
-- A binary does not record dynamic shared memory. A kernel that addresses shared memory and has no
-- static shared memory must use it; one that has both kinds cannot be told from one that has only static.
-- Reads `report_kernels`, the rows of `report/ranked`. Its own rows are read as `report_warnings`.
--
-- kind: report
with sharing as (
  select distinct k.function_id
  from (select function_id, image_id from report_kernels where is_shown and smem = 0 and smem_dynamic is null) as k
  join instruction_counts as i on i.function_id = k.function_id and i.image_id = k.image_id
  where category like 'shared%'
)
select function_id, 1 as position, 'warning' as label,
       concat('cannot launch with ', threads, ' threads: ', launch_fault) as detail, 'bad' as tone
from report_kernels
where is_shown and launch_fault is not null
union all
select function_id, 2, 'warning', 'uses dynamic shared memory, so occupancy is an upper bound; give its size with --smem-dynamic', 'warn'
from sharing
union all
select function_id, 3, 'note', 'its warps trade registers as they run (setmaxnreg), so pressure may exceed regs', null
from report_kernels
where is_shown and uses_setmaxnreg
order by function_id, position;
