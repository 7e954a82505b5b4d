-- One row per kernel and rule that could not look at all of it, so that `findings` may lack a row.
--
-- compiled: *
create table unchecked (
  -- The kernel.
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
  -- The rule, as in `findings`.
  rule text not null,
  -- The cause, from `unknowns`.
  reason text not null
) as
with judged as (
  select *, coalesce(
    case when needs like '%machine_code%' then machine_code end,
    case when needs like '%spills%' then spills end,
    case when needs like '%callees%' then callees end,
    case when needs like '%block%' then block end,
    case when needs like '%dynamic_shared%' then dynamic_shared end,
    case when needs like '%shared_addresses%' then shared_addresses end,
    case when needs like '%global_addresses%' then global_addresses end,
    case when needs like '%generic_addresses%' then generic_addresses end,
    case when needs like '%barrier_paths%' then barrier_paths end
  ) as reason
  from _rule_needs cross join unknowns
)
select * from judged where reason is not null;
