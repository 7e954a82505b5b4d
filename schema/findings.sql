-- One row per thing worth fixing, as found by the rules in `queries/rules/` and those given with `--rules`.
--
-- lacks: unchecked
-- export: stored, on_request, before_scans
-- exported_with: accesses
-- scans: shared, by_function
-- none: bottleneck, bottleneck_rank, confidence, suggestion, pc
-- unknown: time_us, speedup, saved_us, is_masked by case when time_us is null then 'it has no estimated time; `cuxray estimate` says why' else 'no fix is modelled for this finding' end
create table findings (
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
  -- The name with template arguments folded to `<…>` and no parameters.
  template text not null,
  -- The rule that fired: its file's name.
  rule text not null,
  -- What slows the function, in a few words. NULL for a hazard to correctness.
  bottleneck text,
  -- 1 for the function's primary bottleneck, 2 for its secondary one, and so on. NULL if the findings
  -- about it score less than 5 together.
  bottleneck_rank bigint,
  -- `high` from a `score` of 20, `medium` from 5, else `low`.
  severity text check (severity in ('high', 'medium', 'low')),
  -- That it is real and matters: `high`, `medium` or `low`.
  confidence text check (confidence in ('high', 'medium', 'low')),
  -- What findings are ranked by: `saved_us` in percent of `time_us`. Failing that, the estimated share of the
  -- function's cost that is at stake, in percent, times 1, 0.6 or 0.3 for the confidence.
  score double,
  -- What was seen.
  evidence text,
  -- What to try, in the terms of the function's `language`.
  suggestion text,
  -- An instruction that shows it.
  pc bigint,
  -- Its source. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint,
  -- The estimated time of the kernel's launch as it is, in microseconds. NULL without an estimate.
  time_us double,
  -- `time_us` over the time with this finding fixed. NULL without an estimate, and for a bottleneck that `fixes` lacks.
  speedup double,
  -- What the fix saves: now, or else once the kernel's other flaws are fixed. 0 if both are under 2% of `time_us`.
  saved_us double,
  -- Whether another flaw hides it, so that the saving comes only once that is fixed.
  is_masked boolean
) as
with totals as (
  select function_id, sum(cost) as total from instruction_weights group by function_id
), guessed as (
  select *,
    round(
      coalesce(impact_pct, 100 * cost / (total + cost), 10)
      * case confidence when 'high' then 1 when 'low' then 0.3 else 0.6 end, 1) as guess
  from _rule_matches join totals using (function_id)
), priced as (
  select guessed.*, time_us, speedup, alone_us, room_pct,
    case when alone_us >= 0.02 * time_us then alone_us when saved_last_us >= 0.02 * time_us then saved_last_us
      when speedup is not null then 0 end as saved_us
  from guessed
  left join (
    select function_id as timed_id, time_us, case bound when 'dram' then 100 - bound_pct end as room_pct
    from _known_fixes where bottleneck is null
  ) on timed_id = function_id
  left join (
    select function_id as fixed_id, bottleneck as fixed, pc as fixed_pc, source_file as fixed_file, line as fixed_line,
      speedup, saved_us as alone_us, saved_last_us
    from _known_fixes where bottleneck is not null
  ) on fixed_id = function_id and fixed = bottleneck
    and (fixed_pc is null or (fixed_file is not distinct from source_file) and (fixed_line is not distinct from line))
), scored as (
  select *, saved_us > 0 and saved_us <> alone_us as is_masked, round(case when saved_us is not null then least(100, 100 * saved_us / time_us)
    -- Fewer instructions cannot make a kernel faster than its bytes come from DRAM.
    when bottleneck in ('barriers', 'divergence', 'narrow loads', 'no tensor cores', 'scalar FP16', 'serialized wgmma', 'special functions')
    then least(guess, room_pct) else guess end, 1) as score
  from priced
), summed as (
  select *, sum(score) over (partition by function_id, bottleneck) as bottleneck_score from scored
)
select * exclude (suggestion),
  coalesce(case when language = 'inductor' then inductor_suggestion end,
    case when language <> 'cuda' then triton_suggestion end, suggestion) as suggestion,
  case when score >= 20 then 'high' when score >= 5 then 'medium' else 'low' end as severity,
  case when bottleneck is not null and bottleneck_score >= 5 then dense_rank() over (
    partition by function_id order by bottleneck is null, bottleneck_score desc, bottleneck) end as bottleneck_rank
from summed
join (select function_id as owner_id, image_id, path, arch, name, mangled, template, language from functions where beside_sass is not true)
  on owner_id = summed.function_id;
