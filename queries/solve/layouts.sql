-- The rows of `solve_fixes`, with what the JSON of `solve` says of their kernels' accesses.
--
-- kind: report
-- provides: solve_layouts
with shared as (
  select function_id, pc, cast(ceil(per_request / ideal) as bigint) as ways,
    count(per_request) over whole as shared_accesses, count(*) filter (where per_request > ideal) over whole as conflicted_sites
  from accesses
  where space = 'shared'
  window whole as (partition by function_id)
)
select l.*, ways, shared_accesses, conflicted_sites,
  coalesce(regexp_replace(source_file, '^.*[/\\]', '') || ':' || line, '0x' || to_hex(l.pc)) as site,
  kind = 'swizzle' and wavefronts_after <= ideal as is_solution,
  'Swizzle<' || swizzle_bits || ',' || swizzle_base || ',' || swizzle_shift || '>' as cutlass,
  'addr ^ ((addr >> ' || swizzle_shift || ') & 0x' || to_hex(((1 << swizzle_bits) - 1) << swizzle_base) || ')' as formula
from solve_fixes l join shared s on s.function_id = l.function_id and s.pc = l.pc;
