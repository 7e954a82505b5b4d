-- Every kernel has an atomic, and all its atomics have the given opcode and scope.
--
-- An atomic whose result comes to be used turns from RED into ATOMG, one on a generic pointer into ATOM, and
-- one that the target lacks into a loop around compare-and-swap. Choose the kernels with --kernel.
--
-- kind: gate
-- param: atomic text -- The pattern of one instruction, such as RED*.ADD.F32.GPU. The scope of a block is (CTA|SM), of a device GPU, and of the system SYS.
with atomics as (
  select function_id, pc, text, source_file, line from sequences('ATOM* | RED | REDG | REDAS | SUATOM | SURED')
), expected as (
  select function_id, pc from sequences($atomic)
), judged as (
  select atomics.*, expected.pc is null as is_other from atomics left join expected using (function_id, pc)
), parts as (
  select function_id as kernel_id, function_id from kernels
  union all
  select function_id, unnest(callee_ids) from kernels
), counted as (
  select kernel_id, count(*) filter (where is_other) as others,
    first_value(text order by not is_other, function_id, pc) as text,
    first_value(source_file order by not is_other, function_id, pc) as source_file,
    first_value(line order by not is_other, function_id, pc) as line
  from parts join judged using (function_id)
  group by kernel_id
)
select path, arch, name, mangled, coalesce(others, 1) as value,
  case when others is null then 'no atomic'
    else concat('other atomics: ', others, ', the first `', text, '`') end as message,
  source_file, line
from kernels left join counted on kernel_id = function_id
where instrs > 0 and coalesce(others, 1) > 0
order by value desc, function_id;
