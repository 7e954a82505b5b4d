-- Every instruction, with its source line, loop depth, live registers and spill mark.
--
-- `cuxray sass` lays these rows out as a listing. Choose functions with --kernel and --arch. A scan
-- gives each function's rows together and in address order, so they stream without a sort.
--
-- kind: report
select function_id, path, arch, name, regs, subroutine, pc, text, encoding, target_pc,
  live_regs, loop_id, loop_depth, is_spill, class, source_file, line, kernel_line
from instructions
where not is_padding;
