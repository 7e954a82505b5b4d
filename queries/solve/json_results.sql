-- The `results` of the JSON of `solve`: one for each kernel with a bank conflict.
--
-- A group is an array that a swizzle rids of all conflicts.
--
-- kind: report
with described as (
  select *, not bool_or(is_solution) over (partition by function_id, pc) as is_unsolved,
    row_number() over (partition by function_id, pc order by kind) = 1 as is_first,
    named_struct(
      'cutlass', cutlass, 'cute_type', 'cute::' || cutlass, 'formula', formula,
      'b', swizzle_bits, 'm', swizzle_base, 's', swizzle_shift,
      'cuda_snippet', '__device__ inline unsigned cuxray_swizzle(unsigned addr) { return ' || formula || '; }',
      'per_pattern', [named_struct('label', site, 'before', ways, 'after', 1)]
    ) as swizzle
  from solve_layouts
)
select path as unit, mangled as kernel, name as demangled, arch, conflicted_sites, shared_accesses, unchecked_accesses,
  coalesce(array_agg(swizzle) filter (where is_solution and accesses = shared_accesses), []) as global,
  coalesce(array_agg(named_struct('sites', [site], 'solutions', [swizzle]) order by pc) filter (where is_solution), []) as groups,
  coalesce(array_agg(site order by pc) filter (where is_unsolved and is_first), []) as unsolved_sites,
  array_agg(
    named_struct(
      'site', site, 'array', declaration, 'fix', fix, 'is_chosen', preference = 1, 'kind', kind, 'row_bytes', row_bytes, 'padding_bytes', padding_bytes, 'cutlass', cutlass,
      'accesses', accesses, 'conflicts', conflicts, 'conflicts_after', conflicts_after, 'wavefronts', wavefronts, 'wavefronts_after', wavefronts_after, 'ideal', ideal
    ) order by pc, kind
  ) as layouts
from described
group by function_id, path, mangled, name, arch, conflicted_sites, shared_accesses, unchecked_accesses
order by function_id;
