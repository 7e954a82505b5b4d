-- One row per kernel, with what keeps its facts from being whole. Each column is NULL, or gives the cause
-- and what would settle it. The other tables say which of their rows and columns rest on each.
--
-- compiled: *
-- none: machine_code, spills, callees, linking, block, dynamic_shared, other_shapes, shared_addresses, global_addresses, generic_addresses, barrier_paths
create table unknowns (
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
  -- Its instructions cannot be read.
  machine_code text,
  -- Its spills are estimated, or not known at all.
  spills text,
  -- It calls code that lies in another object.
  callees text,
  -- The linker has yet to add the registers, stack and shared memory of its callees.
  linking text,
  -- Its block size is not known.
  block text,
  -- It may use dynamic shared memory, whose size is not known.
  dynamic_shared text,
  -- It also ran with other blocks than the one that is assumed.
  other_shapes text,
  -- The cost of some access to shared memory is not known.
  shared_addresses text,
  -- The cost of some access to global memory is not known.
  global_addresses text,
  -- Some accesses choose their address space at run time.
  generic_addresses text,
  -- It is not known which threads come to some barrier.
  barrier_paths text
) as
select function_id, image_id, path, arch, name, mangled, template,
  case
    when sm < 70 then 'machine code before sm_70 is not decoded; --arch can leave it out'
    when instrs is null then 'its instructions are missing or cannot be decoded; give the binary itself'
  end as machine_code,
  case when spill_exact is not true then
    'its spills are not all marked; give a binary that CUDA 12.6 or later built for sm_70 or later'
  end as spills,
  case when lacks_callees then 'it calls code in another object; give the output of nvcc -dlink' end as callees,
  case when needs_linking then 'it calls code that is not linked yet; give the output of nvcc -dlink' end as linking,
  case when threads is null then 'its block size is not known; --threads gives it' end as block,
  case when smem_dynamic is null and uses_smem_dynamic is not false then
    concat('it ', case when uses_smem_dynamic then 'uses' else 'may use' end, ' dynamic shared memory; --smem-dynamic gives its size')
  end as dynamic_shared,
  case when recorded_shapes > 1 then
    'it ran with several blocks, and is judged under one; judge `launches`, or leave out the profile and give --threads'
  end as other_shapes,
  case when coalesce(unanalyzed_shared, unanalyzed_accesses) > 0 then concat('some shared addresses are not known; ',
    case when block_shape is null then '--threads may settle it, and ' end, '`accesses.unknown_reason` says why')
  end as shared_addresses,
  case when unanalyzed_accesses > coalesce(unanalyzed_shared, 0) then concat('some global addresses are not known; ',
    case when block_shape is null then '--threads may settle it, and ' end, '`accesses.unknown_reason` says why')
  end as global_addresses,
  case when generic_accesses > 0 then
    'some accesses choose their address space at run time; `cuxray run generic_accesses` lists them'
  end as generic_addresses,
  case
    when unanalyzed_barriers > 0 then concat('the threads that come to some barriers are not known; ',
      case when block_shape is null then '--threads may settle it, and ' else '--grid and --arg may settle it, and ' end,
      '`barrier_sites.unknown_cause` says why')
    when unanalyzed_barriers is null and barriers > 0 then 'its barriers could not be judged; give the binary itself'
  end as barrier_paths
from kernels;
