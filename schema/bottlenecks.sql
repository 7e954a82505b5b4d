-- One row per function: its flags, and the two things that slow it most. Where no finding outweighs a
-- `score` of 5, the memory or the arithmetic that it is bound by takes the place of one.
--
-- lacks: unchecked
-- scans: shared, by_function
-- none: primary_bottleneck, primary_rule, confidence, secondary_bottleneck, secondary_rule, flags, score
create table bottlenecks (
  -- The function.
  function_id bigint not null references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The image's target, such as `sm_90a` or `compute_80`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- The `bottleneck` of its strongest findings, else `memory bandwidth` or `instruction throughput`.
  primary_bottleneck text,
  -- The rule that fired, if one did.
  primary_rule text,
  -- In the primary bottleneck: `high`, `medium` or `low`.
  confidence text check (confidence in ('high', 'medium', 'low')),
  -- The next strongest, if there is one.
  secondary_bottleneck text,
  -- The rule that fired, if one did.
  secondary_rule text,
  -- Every rule that fired, strongest first, with commas between.
  flags text,
  -- The sum of its findings' scores.
  score double
) as
with causes as (
  select function_id, image_id, path, arch, name, mangled, bottleneck, rule,
    first_value(confidence order by score desc) as confidence, sum(score) as score
  from findings
  group by all
  union all
  select function_id, image_id, path, arch, name, mangled,
    case bound when 'memory' then 'memory bandwidth' else 'instruction throughput' end, null, confidence, null
  from memory_posture
), ranked as (
  select *, row_number() over (
      partition by function_id order by bottleneck is null, coalesce(score, 5) desc, rule) as place
  from causes
)
select function_id, image_id, path, arch, name, mangled,
  max(bottleneck) filter (where place = 1) as primary_bottleneck,
  max(rule) filter (where place = 1) as primary_rule,
  max(confidence) filter (where place = 1) as confidence,
  max(bottleneck) filter (where place = 2) as secondary_bottleneck,
  max(rule) filter (where place = 2 and bottleneck is not null) as secondary_rule,
  string_agg(rule, ', ' order by score desc, rule) as flags,
  round(coalesce(sum(score), 0), 1) as score
from ranked
group by all;
