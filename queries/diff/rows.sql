-- What changed, as `cuxray diff` writes it in CSV and JSON Lines.
--
-- The figures are decimals, so that counts print as integers.
--
-- kind: diff
select path, name, old_name, arch, metric,
  cast(old as decimal(24, 6)) as old, cast(new as decimal(24, 6)) as new, cast(delta as decimal(24, 6)) as delta, regression, note
from diff_changes
order by rank, position;
