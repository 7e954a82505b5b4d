-- The kernels of a page of estimates, of which the longest get a page.
--
-- kind: report
-- provides: page_kernels
-- param: top bigint = null -- How many kernels get a page.
with placed as (
  select k.* exclude (place, is_shown), cast(row_number() over (order by longest_us desc nulls last, place) as bigint) as place
  from report_kernels as k
  join (select function_id as timed_id, max(time_us) as longest_us from estimate_ranked group by 1) on timed_id = function_id
)
select *, place <= coalesce($top, place) as is_shown from placed;
