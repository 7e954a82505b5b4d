-- The rows of `diff_spill_sites` for people to read: growth first, and the deepest loops first.
--
-- kind: diff
-- param: top bigint = 20 -- How many lines to list.
select name as kernel, arch, coalesce(file_key(source_file) || ':' || line, 'no line table') as source,
  loop_depth, old_instrs, new_instrs
from diff_spill_sites s join diff_pairs p on p.pair_id = s.pair_id
order by new_instrs > old_instrs desc, loop_depth desc nulls last, abs(new_instrs - old_instrs) desc,
  name, arch, s.pair_id, source_file, line
limit $top;
