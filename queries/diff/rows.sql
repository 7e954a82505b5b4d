-- What changed, as `cuxray diff` writes it in CSV and JSON Lines.
--
-- kind: diff
select path, name, old_name, arch, metric, old, new, delta, regression, note
from diff_changes
order by rank, position;
