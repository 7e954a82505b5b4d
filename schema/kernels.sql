-- One row per SASS entry point. The relocatable twin of a linked kernel is left out. Its spills, pressure
-- and accesses include those of all its callees. What `.sass` text does not show is NULL.
--
-- compiled: *
-- none: max_threads, required_threads, cluster_size, block_shape, grid_shape, launch_error, stub_kind, callee_ids, uses_smem_dynamic, recorded_shapes
-- unknown: stub, stub_kind, instrs, pressure_peak, local_instrs, bank_ways, uncoalesced, unanalyzed_accesses by machine_code
-- unknown: threads, block_shape, occupancy_pct, blocks_per_sm, occupancy_limiter by block
-- unknown: smem_dynamic by 'its dynamic shared memory is not known; --smem-dynamic gives its size'
-- unknown: stack by case when regs is not null then 'recursion leaves its stack open, or a listing does not show it' end
-- unknown: is_exported by 'the symbols that its file exports are not known'
-- estimate: spill_instrs, spill_stores, spill_loads, spill_bytes, spill_store_bytes, spill_load_bytes, loop_spill_instrs, shared_spill_bytes by spills
-- estimate: launch_error by case when launch_error is null then coalesce(block, dynamic_shared, linking) end
-- estimate: occupancy_limiter by dynamic_shared, linking
-- at_most: occupancy_pct, blocks_per_sm by dynamic_shared, linking, other_shapes
-- at_least: spill_instrs, spill_stores, spill_loads, spill_bytes, spill_store_bytes, spill_load_bytes, loop_spill_instrs, shared_spill_bytes by callees
-- at_least: regs, stack, smem, barriers by linking
-- at_least: pressure_peak, local_instrs by callees
-- at_least: bank_ways by shared_addresses, case when smem > 0 or uses_smem_dynamic then generic_addresses end, callees, other_shapes
-- at_least: uncoalesced by global_addresses, generic_addresses, callees, other_shapes
-- export: last
-- read_by_views: function_id, image_id, arch, sm, mangled, regs, smem, smem_dynamic, barriers
-- read_by_views: launch_arch, launch_limits, threads, block_shape, grid_shape
-- of_block: bank_ways, uncoalesced, unanalyzed_accesses, unanalyzed_shared, unanalyzed_barriers
-- relaunch: launch_limits by coalesce(launch_limits, concat_ws(' ', 'max_threads=' || max_threads, 'threads=' || required_threads, 'cluster=' || cluster_size))
-- relaunch: threads by coalesce($threads, threads)
-- relaunch: block_shape by coalesce($block_shape, block_shape)
-- relaunch: grid_shape by coalesce($grid_shape, grid_shape)
-- relaunch: smem_dynamic by coalesce($smem_dynamic, smem_dynamic)
-- relaunch: launch_arch by coalesce(case when load_rule(arch, $device) in ('native', 'not_guaranteed') then $device end, launch_arch, arch)
-- relaunch: $least by launch_arch, coalesce(regs, 0), coalesce(threads, 1), coalesce(smem, 0) + coalesce(smem_dynamic, 0), coalesce(barriers, 0), $carveout, launch_limits, block_shape, grid_shape
-- relaunch: $is_known by regs + threads + smem + barriers is not null or launch_error is not null
-- relaunch: launch_error by launch_error($least)
-- relaunch: occupancy_pct by case when $is_known then occupancy($least) end
-- relaunch: blocks_per_sm by case when $is_known then blocks_per_sm($least) end
-- relaunch: occupancy_limiter by case when $is_known then occupancy_limiter($least) end
create table kernels (
  -- Unique among the inputs, and the same on every run over them.
  function_id bigint primary key references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file.
  file_id bigint not null references files,
  -- The input that it is part of.
  artifact_id bigint not null references artifacts,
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
  -- The name without what differs between builds of one source: anonymous-namespace hashes,
  -- CUB and Thrust version tags.
  match_key text not null,
  -- Always true, as in `functions`.
  is_kernel boolean not null check (is_kernel),
  -- Registers per thread. For `.sass` text: `--regs`, else inferred from the highest one used.
  regs bigint check (regs between 0 and 255),
  -- Stack bytes per thread, callees included. NULL if recursion leaves it open; before linking, its own frame.
  stack bigint,
  -- Static shared bytes per block, without the driver's 1 KiB reserve. NULL if the linker has yet to place them.
  -- For `.sass` text: `--smem`, else 0 if no instruction can touch shared memory.
  smem bigint,
  -- The size of its shared section, which from sm_90 on includes the reserve; `SHARED` in cuobjdump.
  shared_section bigint,
  -- Bytes of local memory outside the stack.
  local_size bigint,
  -- Bytes of its own constant banks, that of the parameters included.
  constant_size bigint,
  -- Bytes of its parameters.
  param_size bigint,
  -- Named barriers: the highest id used, plus one.
  barriers bigint,
  -- The largest block that its launch bounds or required size allow. NULL if it declares neither.
  max_threads bigint,
  -- The block size that it must be launched with.
  required_threads bigint,
  -- Blocks per cluster, if it declares them.
  cluster_size bigint,
  -- All that it demands of a launch, in the form that `occupancy()` takes: `max_threads=256 cluster=2`.
  launch_limits text not null,
  -- Whether it calls code that the device linker has yet to add (`-rdc`), so that its figures may grow.
  needs_linking boolean,
  -- Whether some of that code lies in another object, so that its spills and accesses are not known either.
  lacks_callees boolean,
  -- The device functions that it can reach and that have sections of their own, as under `-rdc` or `-G`.
  callee_ids bigint[] references functions,
  -- The register cap that it was compiled under, from `-maxrregcount` or launch bounds; 255 if none.
  max_regs bigint,
  -- Whether its warps change their register count as they run, so that pressure may exceed `regs`.
  uses_setmaxnreg boolean,
  -- The block size assumed: `--threads`, else a profile's, else a Triton sidecar's, else `max_threads`.
  threads bigint,
  -- The shape of that block, such as `32,8`. NULL if only launch bounds give its size.
  block_shape text,
  -- The grid assumed: `--grid`, else a profile's.
  grid_shape text,
  -- Dynamic shared bytes assumed: `--smem-dynamic`, else a profile's or a Triton sidecar's. Binaries do not record it.
  smem_dynamic bigint,
  -- Whether its code addresses dynamic shared memory. NULL if it may, in a callee or in code that is not decoded.
  uses_smem_dynamic boolean,
  -- The architecture that the launch is judged on: that of its recorded launches, else `arch`.
  launch_arch text,
  -- How many different blocks, by shape, shared memory and GPU, the profiles launch it with. NULL if it never ran.
  recorded_shapes bigint,
  -- Why the assumed launch would fail, else NULL. `blocks_per_sm` and `occupancy_pct` are then 0.
  launch_error text,
  -- Theoretical occupancy at `threads`.
  occupancy_pct double check (occupancy_pct between 0 and 100),
  -- Resident blocks per SM. 0 means that it cannot launch.
  blocks_per_sm bigint,
  -- What caps `blocks_per_sm`: `warps`, `blocks`, `registers`, `shared_memory`, `barriers`, `clusters`,
  -- `tensor_memory`, or `launch_limits` if the launch breaks one.
  occupancy_limiter text check (occupancy_limiter in ('warps', 'blocks', 'registers', 'shared_memory', 'barriers', 'clusters', 'tensor_memory', 'launch_limits')),
  -- Bytes of machine code, padding included.
  code_size bigint not null,
  -- Whether it is a kernel that an architecture guard, or its author, left with no work to do.
  -- NULL for machine code before sm_70.
  stub boolean,
  -- What a stub does: `empty`, `trap`, `assert` (it fails one), `message` (it only prints a fixed text)
  -- or `breakpoint` (some of its work lies behind one).
  stub_kind text check (stub = (stub_kind is not null)),
  -- A hash of its machine code and of the callees, constants and variables that the code refers to.
  -- Its name, its line tables and its neighbours play no part. Compare hashes from one cuxray release only.
  code_hash text,
  -- The same, but blind to register names and scheduling fields. NULL if an instruction cannot be read.
  dataflow_hash text,
  -- Instructions, padding left out. NULL before sm_70.
  instrs bigint check (instrs * 16 <= code_size),
  -- The most general registers that are live at once: the highest `instructions.live_regs`.
  pressure_peak bigint check (pressure_peak <= regs or uses_setmaxnreg or needs_linking),
  -- All the bytes that exist only for it: code, Mercury's copy, constant banks, attributes, relocations,
  -- symbols, names and section headers. `sections` lists them.
  size bigint not null,
  -- Its share, by `size`, of the image's stored bytes.
  file_size bigint not null,
  -- Instructions that spill or refill registers. A local array is no spill. NULL if unknown before sm_70.
  spill_instrs bigint check (spill_instrs = spill_stores + spill_loads),
  -- Instructions that spill.
  spill_stores bigint,
  -- Instructions that refill.
  spill_loads bigint,
  -- Bytes stored and loaded, each instruction counted once.
  spill_bytes bigint check (spill_bytes = spill_store_bytes + spill_load_bytes),
  -- The "bytes spill stores" of `ptxas -v`.
  spill_store_bytes bigint,
  -- The "bytes spill loads" of `ptxas -v`.
  spill_load_bytes bigint,
  -- False where the spill columns are an estimate: toolkits before 12.6 leave no marks, and the list
  -- of marks overflows at 8,192.
  spill_exact boolean,
  -- Those of `spill_instrs` that lie in a loop.
  loop_spill_instrs bigint check (loop_spill_instrs <= spill_instrs),
  -- Bytes spilled to and refilled from shared memory (`enable_smem_spilling`), counted in no column above.
  shared_spill_bytes bigint,
  -- Instructions that load or store local memory for any reason: spills, arrays, printf.
  local_instrs bigint,
  -- Barriers of which it is not known whether some threads skip them. `barrier_sites.unknown_cause` says why.
  unanalyzed_barriers bigint,
  -- The worst bank conflict among the shared `accesses` that could be analysed: `per_request / ideal`, rounded
  -- up. 1 if there is no conflict, and NULL if none of them could be analysed.
  bank_ways bigint check (bank_ways between 1 and 32),
  -- Global `accesses` that touch at least twice the ideal number of sectors, and more than one too many.
  uncoalesced bigint,
  -- Shared and global `accesses` whose cost cannot be told. The two columns above leave them out.
  unanalyzed_accesses bigint,
  -- The shared ones among those.
  unanalyzed_shared bigint check (unanalyzed_shared <= unanalyzed_accesses),
  -- Loads, stores and atomics whose address space is known only at run time. `accesses` has no rows for them.
  generic_accesses bigint,
  -- Whether its library or program exports its symbol, so that another that exports the same may take its
  -- place. False in objects, cubins and fatbins. NULL on Windows, and without section headers.
  is_exported boolean
);
