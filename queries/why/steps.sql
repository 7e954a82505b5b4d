-- The steps that `why` shows of each access.
--
-- kind: report
-- param: all boolean = false -- Also show the steps that have no part in the loss, and all that only pass it on.
with marked as (
  select rank, role, pc as address, text, result, value, is_loss, source_file, line,
    bears_on_loss or not bool_or(bears_on_loss) over (partition by rank) as matters,
    value = 'unknown' and not is_loss and role = 'step'
      and row_number() over (partition by rank, value order by pc desc) > 5 as passes_on
  from why_sites s
  join why_steps w on w.function_id = s.function_id and w.access_pc = s.access_pc and w.space = s.space
)
select rank, case when is_loss then '▶' else '' end as mark, concat('0x', to_hex(address)) as pc,
  case when line is null then '' else concat(regexp_replace(source_file, '^.*[/\\]', ''), ':', line) end as source,
  case role when 'join' then '(paths meet)' else replace(text, '.reuse', '') end as instruction,
  concat(case when value is not null then concat(coalesce(result, 'address'), ' = ', value) end,
    case when is_loss then case role when 'join' then 'lost here' else ': lost here' end end) as value
from marked
where $all or matters and passes_on is not true
order by rank, role = 'access', address, role;
