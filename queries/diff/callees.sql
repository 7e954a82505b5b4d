-- Device functions with a section of their own (`-rdc`, `-G`) that spill more than they did.
--
-- No kernel's figures include them.
--
-- kind: diff
with
callees as (
  select 'old' as side, function_id, name, match_key, arch from old.functions
  where not is_kernel and image_id in (select old_image_id from diff_pairs where is_code_changed)
  union all
  select 'new' as side, function_id, name, match_key, arch from new.functions
  where not is_kernel and image_id in (select new_image_id from diff_pairs where is_code_changed)
),
sites as (
  select 'old' as side, function_id, bytes from old.spill_sites
  where image_id in (select old_image_id from diff_pairs where is_code_changed)
  union all
  select 'new' as side, function_id, bytes from new.spill_sites
  where image_id in (select new_image_id from diff_pairs where is_code_changed)
)
select min(name) as name, arch,
  sum(case c.side when 'old' then bytes else 0 end) as old,
  sum(case c.side when 'new' then bytes else 0 end) as new
from callees c join sites s on s.side = c.side and s.function_id = c.function_id
group by match_key, arch
having sum(case c.side when 'new' then bytes else -bytes end) > 0
order by name, arch;
