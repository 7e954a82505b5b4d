-- What `why` says of each access, above its steps.
--
-- kind: report
with losses as (
  select function_id, access_pc, space, role as lost_by, sources as lost_from,
    concat('0x', to_hex(pc), case when line is not null then concat(' (', regexp_replace(source_file, '^.*[/\\]', ''), ':', line, ')') end) as place
  from why_steps
  where is_loss
)
select rank, sites, name,
  concat('(', arch, '): ', s.space, ' access at 0x', to_hex(s.access_pc),
    case when line is not null then concat(', ', regexp_replace(source_file, '^.*[/\\]', ''), ':', line) end,
    case when copies > 1 then concat(', and ', copies - 1, ' more like it') end) as site,
  case
    when unknown_cause is null then concat('The address is known: a request takes ', round(per_request, 2),
      case s.space when 'shared' then ' wavefronts' else ' sectors' end, ', and at best ', round(ideal, 2), '.')
    when unknown_cause in ('idle', 'intractable') then concat('It has no cost, since ', unknown_reason, '.')
    when place is not null then concat('The address ', unknown_reason, case lost_by when 'join' then ', where paths meet' end, ' at ', place, '.')
    when value = 'unknown' then concat('The address ', unknown_reason, '.')
    else concat('The address is known, but its cost ', unknown_reason, '.')
  end as verdict,
  case when lost_from is not null and unknown_cause <> 'data' then concat('There, ', replace(lost_from, '; ', ' and '), '.') end as operands,
  case
    when unknown_cause = 'shape' then 'Give the block with --threads X,Y.'
    when unknown_cause = 'data' then 'Its cost depends on that data. A report from Nsight Compute measures it: see `cuxray hot`.'
    when unknown_cause in ('stride', 'arithmetic', 'choice', 'induction') then
      'Make the size a constant, or give the launch to `cuxray advise` with --threads, --grid and --arg.'
    when unknown_cause = 'call' then 'Inlining the function would let the address be followed.'
  end as advice,
  case when not is_complete then 'Only the nearest steps are shown.' end as note
from why_sites s
join why_steps w on w.function_id = s.function_id and w.access_pc = s.access_pc and w.space = s.space and role = 'access'
left join losses l on l.function_id = s.function_id and l.access_pc = s.access_pc and l.space = s.space
order by rank;
