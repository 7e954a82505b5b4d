-- What is wrong with each of `hot_kernels`: in its code and its callees', or else in its launches alone.
--
-- kind: report
-- provides: hot_findings
with owners as (
  select rank, unnest(array_append(callee_ids, function_id)) as function_id from hot_kernels where function_id is not null
), found as (
  select rank, path, arch, rule, severity, confidence, score, evidence, suggestion, bottleneck, bottleneck_rank, source_file, line, pc,
    time_us, speedup, saved_us, is_masked
  from findings join owners using (function_id)
  -- Nothing is at stake in code that never ran.
  where score > 0
  union all by name
  select rank, profile as path, match as arch, rule, confidence, evidence,
    coalesce(case when is_inductor(k.name) then inductor_suggestion end, suggestion) as suggestion
  from _launch_matches m join hot_kernels k on k.first_launch_id = m.first_launch_id
  where k.function_id is null
)
select found.*, name, coalesce(mangled, '') as mangled, 1 as instances, coalesce(share_pct, 0) / 100 as weight
from found join hot_kernels k on k.rank = found.rank
order by found.rank, score desc, rule, pc, line;
