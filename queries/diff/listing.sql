-- Every pair of kernels, changed or not.
--
-- kind: diff
select pair_id, old_id, new_id, path, arch, name, old_name, mangled from diff_pairs order by name, arch, pair_id;
