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
), matched as (
  select function_id as matched_id, max(share) as share
  from shares join judgments on name ~ pattern or mangled ~ pattern
  group by function_id
), weighed as (
  select findings.* exclude (reason), case when $profile = '' then coalesce(share_pct / 100, 1) else coalesce(share, 0) end as weight,
    case when $profile = '' and launches is null then findings.time_us end as unweighed_us
  from judgments findings
  left join function_times t on t.function_id = findings.function_id
  left join matched on matched_id = findings.function_id
  -- Nothing is at stake in code that never runs, or whose fix saves no time.
  where reason is null and (score is distinct from 0 or launches is null and findings.time_us is null)
), totals as (
  select function_id as ranked_id, min(template) as family, round(sum(score * weight), 2) as total_impact,
    -- Among small shares of the time, the rounded total is 0 for all.
    round(sum(score * weight), 9) as merit,
    round(sum(score * unweighed_us), 3) as stake,
    sum(count(unweighed_us)) over () > 0 and bool_or(bottleneck is null) as is_urgent
  from weighed
  group by function_id
), placed as (
  select *, row_number() over (partition by family order by is_urgent desc, stake desc, merit desc, ranked_id) as instance,
    count(*) over (partition by family) as instances
  from totals
), ranked as (
  select *, cast(row_number() over (order by is_urgent desc, stake desc, merit desc, ranked_id) as bigint) as rank
  from placed
  where instance = 1 or not $fold
)
select rank, name, arch, rule, severity, confidence, score, evidence, suggestion, bottleneck, bottleneck_rank,
  source_file, line, pc, weight, round(score * weight, 2) as impact, total_impact, instances, path, mangled, function_id,
  time_us, speedup, saved_us, is_masked
from ranked join weighed on function_id = ranked_id
where rank <= $top or $top is null
order by rank, score desc, rule, pc, line, evidence;
