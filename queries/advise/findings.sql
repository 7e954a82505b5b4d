-- The findings of the functions that have most to gain, each function's strongest first.
--
-- `impact` is a finding's score times its function's share of the run time, if a profile or `profile` gives that.
-- With estimates alone, functions go by the time that they could save, after those that are wrong or cannot run.
--
-- kind: report
-- provides: advice
-- param: top bigint = null -- How many functions to list.
-- param: fold boolean = false -- Let the worst instance of a template stand for all, on every architecture.
-- param: profile text = '' -- A line for each group of kernels: its share of the run time, a space, a regex.
with shares as (
  select cast(split_part(entry, ' ', 1) as double) as share, substr(entry, strpos(entry, ' ') + 1) as pattern
  from (select unnest(string_to_array($profile, chr(10))) as entry)
  where entry <> ''
), weighed as (
  select findings.* exclude (reason), case when $profile = '' then coalesce(share_pct / 100, 1) else coalesce(share, 0) end as weight,
    case when $profile = '' and launches is null then findings.time_us end as unweighed_us
  from judgments findings
  left join function_times t on t.function_id = findings.function_id
  left join shares on name ~ pattern or mangled ~ pattern
  -- Nothing is at stake in code that never runs, or whose fix saves no time.
  where reason is null and (score is distinct from 0 or launches is null and findings.time_us is null)
  qualify row_number() over (partition by findings.function_id, rule, pc, evidence order by share desc) = 1
), totals as (
  select *, round(score * weight, 2) as impact,
    round(sum(score * weight) over (partition by function_id), 2) as total_impact,
    -- Among small shares of the time, the rounded total is 0 for all.
    round(sum(score * weight) over (partition by function_id), 9) as merit,
    round(sum(score * unweighed_us) over (partition by function_id), 3) as stake,
    count(unweighed_us) over () > 0 and bool_or(bottleneck is null) over (partition by function_id) as is_urgent
  from weighed
), placed as (
  select *, dense_rank() over (partition by template order by is_urgent desc, stake desc, merit desc, function_id) as instance
  from totals
), counted as (
  select *, max(instance) over (partition by template) as instances from placed
), ranked as (
  select *, cast(dense_rank() over (order by is_urgent desc, stake desc, merit desc, function_id) as bigint) as rank
  from counted
  where instance = 1 or not $fold
)
select rank, name, arch, rule, severity, confidence, score, evidence, suggestion, bottleneck, bottleneck_rank,
  source_file, line, pc, weight, impact, total_impact, cast(instances as bigint) as instances, path, mangled, function_id,
  time_us, speedup, saved_us, is_masked
from ranked
where rank <= $top or $top is null
order by rank, score desc, rule, pc, line;
