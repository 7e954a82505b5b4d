-- The rows of `diff_figures`, as `cuxray compare` writes them in CSV and JSON Lines.
--
-- kind: diff
select path, name, arch, metric,
  cast(old as decimal(24, 6)) as old, cast(new as decimal(24, 6)) as new, cast(new - old as decimal(24, 6)) as delta,
  old_limiter, new_limiter, pair_id, mangled
from diff_figures
order by name, arch, pair_id, position;
