-- The instructions behind each address that could not be analysed, and where knowledge was lost.
--
-- kind: report
-- provides: why_steps
-- param: addr bigint = null -- The offset of one access, to show in place of those.
select name, arch, access_pc, space, role, pc, text, result, value, sources, inputs, is_loss, bears_on_loss, source_file, line,
  unknown_cause, unknown_reason, per_request, ideal, is_complete, path, mangled, function_id
from slices
where access_pc = $addr or $addr is null and unknown_cause <> 'idle';
