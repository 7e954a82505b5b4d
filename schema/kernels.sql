-- One row per SASS entry point. The relocatable twin of a linked kernel is left out. A kernel's facts
-- include the callees inside its own section. What `.sass` text does not show is NULL.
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
  -- The register cap that it was compiled under, from `-maxrregcount` or launch bounds; 255 if none.
  max_regs bigint,
  -- Whether its warps change their register count as they run, so that pressure may exceed `regs`.
  uses_setmaxnreg boolean,
  -- The block size assumed: `--threads`, else a Triton sidecar's, else `max_threads`.
  threads bigint,
  -- Dynamic shared bytes assumed: `--smem-dynamic`, else a Triton sidecar's. Binaries do not record it.
  smem_dynamic bigint,
  -- Theoretical occupancy at `threads`. An upper bound where `smem_dynamic` is NULL.
  occupancy_pct double check (occupancy_pct between 0 and 100),
  -- Resident blocks per SM, likewise. 0 means that it cannot launch.
  blocks_per_sm bigint,
  -- What caps `blocks_per_sm`: `warps`, `blocks`, `registers`, `shared_memory` or `barriers`.
  occupancy_limiter text,
  -- Bytes of machine code, padding included.
  code_size bigint not null,
  -- Whether it is a kernel that an architecture guard, or its author, left with no work to do.
  -- NULL for machine code before sm_70.
  stub boolean,
  -- What a stub does: `empty`, `trap`, `assert` (it fails one) or `message` (it only prints a fixed text).
  stub_kind text check (stub = (stub_kind is not null)),
  -- A hash of its machine code and of the callees, constants and variables that the code refers to.
  -- Its name, its line tables and its neighbours play no part. Compare hashes from one cuxray release only.
  code_hash text,
  -- The same, but blind to register names and scheduling fields. NULL if an instruction cannot be read.
  dataflow_hash text,
  -- Instructions, padding left out. NULL before sm_70.
  instrs bigint check (instrs * 16 <= code_size),
  -- The most general registers that are live at once: the highest `instructions.live_regs`.
  pressure_peak bigint check (pressure_peak <= regs or uses_setmaxnreg),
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
  -- The worst bank conflict among the shared `accesses` that could be analysed: `per_request / ideal`, rounded
  -- up. 1 if there is no conflict, and NULL if none of them could be analysed.
  bank_ways bigint check (bank_ways between 1 and 32),
  -- Global `accesses` that touch at least twice the ideal number of sectors, and more than one too many.
  uncoalesced bigint,
  -- Shared and global `accesses` whose cost cannot be told. The two columns above leave them out.
  unanalyzed_accesses bigint
);
