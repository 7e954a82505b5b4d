-- Each source line's live registers, spills and machine code in each function, the worst first.
--
-- An instruction counts at the line that it was written on, and at the line of the function into which that was
-- inlined. The rows of the second kind have no `source_file`.
--
-- kind: report
-- param: shown bigint = 40 -- The most instructions to list for a line. Spills are the last to be left out.
with placed as (
  select function_id, name, arch, pc, text, class, live_regs, coalesce(is_spill, false) as is_spill,
    case when is_own then source_file end as source_file, case when is_own then line else kernel_line end as line
  from instructions cross join (values (true), (false)) as frames(is_own)
  where not is_padding and line is not null and (is_own or subroutine is null)
), ranked as (
  select *, row_number() over (partition by function_id, source_file, line order by is_spill desc, pc) <= $shown as is_shown
  from placed
), lines as (
  select function_id, name, arch, source_file, line, count(*) as instrs, max(live_regs) as live_regs,
    count(*) filter (where is_spill and class = 'store') as spills,
    count(*) filter (where is_spill and class <> 'store') as refills,
    array_agg(concat('/*', lpad(to_hex(pc), greatest(4, length(to_hex(pc))), '0'), '*/ ', coalesce(text, '(unknown encoding)'),
      case when is_spill then case class when 'store' then '  // spill' else '  // refill' end end) order by pc)
      filter (where is_shown) as listing
  from ranked
  group by function_id, name, arch, source_file, line
)
select * from lines
order by spills + refills desc, live_regs desc, instrs desc, function_id, source_file, line;
