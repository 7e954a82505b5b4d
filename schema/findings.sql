-- One row per thing worth fixing, as found by the rules in `queries/rules/` and those given with `--rules`.
--
-- lacks: unchecked
-- none: bottleneck, bottleneck_rank, confidence, suggestion, pc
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
  -- What findings are ranked by: the estimated share of the function's cost that is at stake, in percent,
  -- times 1, 0.6 or 0.3 for the confidence.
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
  line bigint
) as
with totals as (
  select function_id, image_id, path, arch, name, mangled, template, sum(cost) as total
  from instruction_weights
  group by all
), scored as (
  select * exclude (suggestion),
    coalesce(case when language = 'inductor' then inductor_suggestion end,
      case when language <> 'cuda' then triton_suggestion end, suggestion) as suggestion,
    round(
      coalesce(impact_pct, 100 * cost / (total + cost), 10)
      * case confidence when 'high' then 1 when 'low' then 0.3 else 0.6 end, 1) as score
  from _rule_matches join totals using (function_id)
  left join (select function_id as owner_id, language from functions) on owner_id = totals.function_id
), summed as (
  select *, sum(score) over (partition by function_id, bottleneck) as bottleneck_score from scored
)
select *,
  case when score >= 20 then 'high' when score >= 5 then 'medium' else 'low' end as severity,
  case when bottleneck is not null and bottleneck_score >= 5 then dense_rank() over (
    partition by function_id order by bottleneck is null, bottleneck_score desc, bottleneck) end as bottleneck_rank
from summed;
