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
with rules as (
  select rule, contains(needs, 'machine_code') as needs_machine_code, contains(needs, 'spills') as needs_spills,
    contains(needs, 'callees') as needs_callees, contains(needs, 'block') as needs_block,
    contains(needs, 'dynamic_shared') as needs_dynamic_shared, contains(needs, 'shared_addresses') as needs_shared,
    contains(needs, 'global_addresses') as needs_global, contains(needs, 'generic_addresses') as needs_generic,
    contains(needs, 'barrier_paths') as needs_barrier_paths
  from _rule_needs
), judged as (
  select *, case
      when needs_machine_code and machine_code is not null then machine_code
      when needs_spills and spills is not null then spills
      when needs_callees and callees is not null then callees
      when needs_block and block is not null then block
      when needs_dynamic_shared and dynamic_shared is not null then dynamic_shared
      when needs_shared and shared_addresses is not null then shared_addresses
      when needs_global and global_addresses is not null then global_addresses
      when needs_generic and generic_addresses is not null then generic_addresses
      when needs_barrier_paths then barrier_paths
    end as reason
  from rules cross join unknowns
)
select * from judged where reason is not null;
