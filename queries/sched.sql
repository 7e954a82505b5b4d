-- Cycles per iteration of each loop for one warp, and where its critical path spends them.
--
-- `waiting` is the part that other warps could fill. Global loads count as hits in L1, and inner loops
-- as one turn. `loop_schedule` has every instruction.
--
-- kind: report
with by_opcode as (
  select function_id, loop_id, opcode, count(*) as instrs, sum(critical_cycles) as cycles,
    row_number() over (partition by function_id, loop_id order by sum(critical_cycles) desc, opcode) as place
  from loop_schedule
  where critical_cycles > 0
  group by function_id, loop_id, opcode
),
paths as (
  select function_id, loop_id,
    string_agg(cycles || ' in ' || instrs || ' ' || opcode, ', ' order by place) as critical_path
  from by_opcode
  where place <= 3
  group by function_id, loop_id
)
select
  name,
  arch,
  coalesce(source_file || ':' || line, '0x' || to_hex(header_pc)) as loop,
  depth,
  instrs,
  cycles,
  wait_cycles as waiting,
  critical_path,
  latencies,
  path
from cfg_loops left join paths using (function_id, loop_id)
order by name, arch, function_id, loop_id;
