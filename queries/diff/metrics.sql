-- The changes of each pair of kernels, for the JSON document.
--
-- kind: diff
select pair_id, metric, old, new, delta, regression, note from diff_changes order by pair_id, position;
