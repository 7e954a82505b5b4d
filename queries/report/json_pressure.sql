-- Each kernel's `pressure` in the JSON of `report`.
--
-- kind: report
select function_id,
       named_struct(
         'available', true,
         'peak', first_value(
           named_struct('live_gpr', peak_regs, 'addr', pc, 'file', source_file, 'line', line) order by peak_regs desc, pc
         ),
         'per_line', array_agg(
           named_struct('file', source_file, 'line', line, 'max_live_gpr', peak_regs) order by peak_regs desc, pc
         ),
         'instructions_analyzed', sum(instrs)
       ) as pressure
from line_pressure
group by function_id;
