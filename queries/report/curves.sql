-- Register pressure, loops and spills along a kernel's code, as lines of its card.
--
-- Each chart cuts the code into 32 equal stretches. Reads `report_kernels`, the rows of `report/ranked`.
--
-- kind: report
with outline as (
  select k.function_id, k.regs, stretch, peak_regs as live, loop_depth as depth, spill_instrs as spills,
         coalesce(regexp_replace(source_file, '^.*[/\\]', '') || ':' || line, '0x' || to_hex(pc)) as place
  from (select function_id, image_id, regs from report_kernels where is_shown) as k
  join stretches as s on s.function_id = k.function_id and s.image_id = k.image_id
),
heights as (
  select *, cast(ceil(7.0 * live / greatest(regs, max(live) over whole, 1)) as bigint) as live_height,
         cast(ceil(7.0 * spills / greatest(max(spills) over whole, 1)) as bigint) as spill_height
  from outline
  window whole as (partition by function_id)
),
curves as (
  select function_id, max(live) as peak, max(depth) as depth, sum(spills) as spills,
         first_value(place order by live desc nulls last, stretch) as peak_place,
         string_agg(substr('·▁▂▃▄▅▆▇', 1 + coalesce(live_height, 0), 1), '' order by stretch) as pressure_chart,
         string_agg(case when depth > 2 then '≡' when depth = 2 then '═' when depth = 1 then '─' else ' ' end, '' order by stretch) as loop_chart,
         string_agg(substr(' ▁▂▃▄▅▆▇', 1 + spill_height, 1), '' order by stretch) as spill_chart
  from heights
  group by function_id
)
select function_id, 1 as position, 'pressure' as label, pressure_chart as chart,
       concat('peak ', peak, ' live at ', peak_place) as detail, null as tone
from curves
where peak is not null
union all
select function_id, 2, 'loops', loop_chart, case when depth = 1 then 'not nested' else concat('nested ', depth, ' deep') end, null
from curves
where depth > 0
union all
select function_id, 3, 'spills', spill_chart, concat(spills, ' instructions'), 'bad'
from curves
where spills > 0
order by function_id, position;
