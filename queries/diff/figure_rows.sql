-- The rows of `diff_figures`, as `cuxray compare` writes them in CSV and JSON Lines.
--
-- kind: diff
select path, name, arch, metric, old, new, new - old as delta, old_limiter, new_limiter, pair_id
from diff_figures
order by name, arch, pair_id, position;
