-- No kernel spills or refills a register inside a loop.
--
-- A spill outside a loop is paid once, and one inside it on every trip. Shorten live ranges, unroll
-- less, or raise the register cap.
--
-- kind: gate
with violations as (
  -- Without the compiler's marks, an estimate may fail this gate but cannot pass it.
  select function_id, path, arch, name, mangled,
    case when spill_exact or loop_spill_instrs > 0 then loop_spill_instrs end as value
  from kernels
  where spill_instrs > 0 or spill_exact is not true
)
select k.path, k.arch, k.name, k.mangled, value,
  concat(coalesce(cast(value as text), 'an unknown number of'), ' spill instructions in loops') as message,
  site.source_file, site.line
from (select * from violations where value > 0 or value is null) k
left join spill_sites site on site.function_id = k.function_id
qualify row_number() over (partition by k.function_id order by site.loop_depth desc nulls last, site.pc) = 1
order by value desc, k.function_id;
