-- The instructions of the kernels whose code changed most, old before new.
--
-- kind: diff
-- param: top bigint = 20 -- How many kernels to list.
with listed as (
  select p.*, rank from diff_pairs p
  join (select pair_id, rank from diff_changes where metric = 'code_hash' order by rank limit $top) c
    on c.pair_id = p.pair_id
)
select rank, l.name, l.arch, 'old' as side, pc, text, target_pc
from listed l join old.instructions on image_id = old_image_id and function_id = old_id
union all
select rank, l.name, l.arch, 'new' as side, pc, text, target_pc
from listed l join new.instructions on image_id = new_image_id and function_id = new_id
order by rank, side desc, pc;
