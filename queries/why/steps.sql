-- The steps that `why` shows of each access.
--
-- kind: report
-- param: all boolean = false -- Show every step, and not the last few of each sort that have a part in the loss.
with marked as (
  select rank, role, pc as address, text, result, value, is_loss, source_file, line,
    bears_on_loss or not bool_or(bears_on_loss) over (partition by rank) as matters,
    case when value = 'unknown' then 'lost' when value ~ 'threadIdx|lane|threads|…' then 'by thread' else 'uniform' end as sort
  from why_sites s
  join why_steps w on w.function_id = s.function_id and w.access_pc = s.access_pc and w.space = s.space
)
select rank, case when is_loss then '▶' else '' end as mark, concat('0x', to_hex(address)) as pc,
  case when line is null then '' else concat(regexp_replace(source_file, '^.*[/\\]', ''), ':', line) end as source,
  case role when 'join' then '(paths meet)' else replace(text, '.reuse', '') end as instruction,
  concat(case when value is not null then concat(coalesce(result, 'address'), ' = ', value) end,
    case when is_loss then case role when 'join' then 'lost here' else ': lost here' end end) as value
from marked
where $all or matters
qualify $all or is_loss or role <> 'step' or row_number() over (partition by rank, sort order by address desc) <= 5
order by rank, role = 'access', address, role;
