-- The `results` of the JSON of `why`: one for each function with a slice.
--
-- kind: report
with parted as (
  select *, regexp_replace(text, '^(@\S+ )?(\S+).*$', '\2') as opcode, regexp_replace(text, '^(@\S+ )?\S+ ?', '') as operands,
    string_to_array(regexp_replace(coalesce(sources, ''), ' = [^;]*', '', 'g'), '; ') as names,
    string_to_array(regexp_replace(coalesce(sources, ''), '\S+ = ', '', 'g'), '; ') as held
  from why_steps
), chains as (
  select function_id, access_pc, space, min(pc) filter (where is_loss) as first_degradation, string_agg(inputs, '; ') as inputs,
    array_agg(
      named_struct(
        'addr', pc, 'opcode', opcode, 'operands', operands, 'defines', array_compact([result]), 'value', value,
        'sources', map(names, held), 'file', source_file, 'line', line, 'degrades_here', is_loss
      ) order by pc desc, role desc
    ) filter (where role <> 'access') as chain
  from parted
  group by function_id, access_pc, space
)
select path as unit, mangled as kernel, name as demangled, arch,
  array_agg(
    named_struct(
      'target', named_struct(
        'addr', pc, 'opcode', opcode, 'operands', operands,
        'mem', regexp_replace(operands, case a.space when 'shared' then '^.*?\[(.*?)\].*$' else '^.*\[(.*?)\].*$' end, '\1'),
        'space', a.space, 'file', source_file, 'line', line
      ),
      'address_value', value, 'chain', coalesce(chain, []), 'first_degradation', first_degradation,
      'unresolved_inputs', array_sort(array_distinct(string_to_array(coalesce(c.inputs, ''), '; '))),
      'reason', unknown_reason, 'cause', unknown_cause, 'is_complete', is_complete
    ) order by pc, a.space desc
  ) as slices
from parted a join chains c on c.function_id = a.function_id and c.access_pc = a.access_pc and c.space = a.space
where role = 'access'
group by a.function_id, path, mangled, name, arch
order by a.function_id;
