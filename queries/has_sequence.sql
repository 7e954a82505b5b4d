-- Every kernel holds a sequence of instructions.
--
-- The matches in a kernel's callees count as its own. Choose the kernels with --kernel.
--
-- kind: gate
-- param: pattern text -- As for `sequences`, such as "LDG.128 %v; ...; STG.128 *, %v".
-- param: within text = 'function' -- `loop` or `block`, if a match must lie in one.
-- param: at_least bigint = 1 -- How many matches each kernel needs.
with parts as (
  select function_id as kernel_id, function_id from kernels
  union all
  select function_id, unnest(callee_ids) from kernels
), counted as (
  select kernel_id, count(*) as matches
  from parts join sequences($pattern, $within) using (function_id)
  group by kernel_id
)
select path, arch, name, mangled, coalesce(matches, 0) as value, 'lower' as worse,
  concat(coalesce(matches, 0), ' matches of `', $pattern, '`, and it needs ', $at_least) as message
from kernels left join counted on kernel_id = function_id
where instrs > 0 and coalesce(matches, 0) < $at_least
order by function_id;
