-- A kernel's occupancy, its nearest cliff, and what other block sizes give, as lines of its card.
--
-- kind: report
-- param: carveout bigint = null -- The preferred shared-memory carve-out, in KiB.
with launched as (
  -- Without the `case`, the condition on the cliff below would work it out for every kernel.
  select *, case when is_shown then nearest_cliff(launch_arch, regs, threads, smem_total, barriers, $carveout, launch_limits) end as cliff
  from report_kernels
  where is_shown and launch_error is null and occupancy_pct is not null
),
sweep as (
  select function_id, threads, size,
         nullif(occupancy(launch_arch, regs, size, smem_total, barriers, $carveout, launch_limits), 0) as pct
  from report_kernels cross join generate_series(32, 1024, 32) as blocks(size)
  where is_shown
)
select function_id, 1 as position, 'occupancy' as label,
       'gauge' as chart, [occupancy_pct] as figures,
       concat(round(occupancy_pct, 1), '% at ', threads, ' threads: ', blocks_per_sm, ' blocks/SM, limited by ',
              replace(occupancy_limiter, '_', ' ')) as detail
from launched
union all
select function_id, 2, 'cliff', null, null, cliff['summary'] from launched where cliff['summary'] is not null
union all
select function_id, 3, 'block size',
       'sparkline', array_agg(pct order by size),
       concat('32 to 1024; best ', round(max(pct), 1), '% at ', first_value(size order by pct desc nulls last, abs(size - 256), size),
              case when threads is null then '; give yours with --threads' end)
from sweep
group by function_id, threads
having count(pct) > 0
order by function_id, position;
