-- The stretch of code that each loop covers.
--
-- kind: report
select function_id, depth, least(header_pc, back_edge_pc) as start_pc,
       greatest(header_pc, back_edge_pc) + 16 as end_pc, instrs, source_file, line
from cfg_loops
order by function_id, loop_id;
