-- Each kernel's `pressure` in the JSON of `report`.
--
-- kind: report
select function_id,
       named_struct(
         'available', true,
         'peak', first_value(
           named_struct(
             'live_gpr', peak_regs, 'addr', pc, 'file', source_file, 'line', line, 'instruction_count_at_peak', at_this_count
           ) order by peak_regs desc, pc
         ),
         'per_line', array_agg(
           named_struct('file', source_file, 'line', line, 'max_live_gpr', peak_regs) order by peak_regs desc, pc
         ),
         'instructions_analyzed', sum(instrs)
       ) as pressure
from (select *, sum(instrs_at_peak) over (partition by function_id, peak_regs) as at_this_count from line_pressure)
group by function_id;
