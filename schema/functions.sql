-- One row per function of any image: SASS or PTX, kernel or not. A callee that lies inside a
-- kernel's own section is part of that kernel.
--
-- compiled: regs, frame, stack, smem, code_hash
-- none: stub_kind, binding, code_hash, regs, frame, stack, smem, block_shape, grid_shape, smem_dynamic
-- unknown: regs, frame, stack, smem by case when arch like 'sm%' then 'the binary does not record it' end
-- unknown: stub, stub_kind by case when stub is null then 'its machine code is not decoded; --arch can leave it out' end
-- at_least: regs, stack, smem by linking
-- keys: function_id, image_id, path, arch, sm, name, mangled, template
-- read_by_views: fatbin_id, arch, name, mangled, is_kernel, stub_kind
-- read_by_views: function_id, image_id, sm, launch_limits, block_shape, grid_shape, smem_dynamic
-- relaunch: block_shape by coalesce($block_shape, block_shape)
-- relaunch: grid_shape by coalesce($grid_shape, grid_shape)
-- relaunch: smem_dynamic by coalesce($smem_dynamic, smem_dynamic)
create table functions (
  -- Unique among the inputs, and the same on every run over them.
  function_id bigint primary key,
  -- The image.
  image_id bigint not null references images,
  -- The image's fatbin.
  fatbin_id bigint not null,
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
  -- Whether it is an entry point (`__global__`).
  is_kernel boolean not null,
  -- Whether it is a relocatable kernel whose linked copy lies beside it. Twins count for size only.
  is_twin boolean not null,
  -- The symbol's binding in a cubin: `local`, `global` or `weak`.
  binding text check (binding in ('local', 'global', 'weak')),
  -- Bytes of machine code, or of PTX text.
  code_size bigint not null,
  -- Whether it is a kernel that an architecture guard, or its author, left with no work to do.
  -- NULL for machine code before sm_70.
  stub boolean,
  -- What a stub does: `empty`, `trap`, `assert` (it fails one), `message` (it only prints a fixed text)
  -- or `breakpoint` (some of its work lies behind one).
  stub_kind text check (stub = (stub_kind is not null)),
  -- A hash of its machine code, as in `kernels`. NULL for PTX.
  code_hash text,
  -- All the bytes that exist only for it: code, Mercury's copy, constant banks, attributes, relocations,
  -- symbols, names and section headers. `sections` lists them.
  size bigint not null,
  -- Its share, by `size`, of the image's stored bytes.
  file_size bigint not null,
  -- Registers per thread. NULL for PTX.
  regs bigint,
  -- Bytes of its own stack frame, per thread.
  frame bigint,
  -- Stack bytes per thread, callees included, as in `kernels`. NULL for PTX.
  stack bigint,
  -- Static shared bytes per block, as in `kernels`. NULL for PTX.
  smem bigint,
  -- All that it demands of a launch, as in `kernels`.
  launch_limits text,
  -- The shape of the block assumed, likewise.
  block_shape text,
  -- The grid assumed, likewise.
  grid_shape text,
  -- Dynamic shared bytes assumed, likewise.
  smem_dynamic bigint,
  -- The source or object file, as in `images`.
  translation_unit text,
  -- What it was written in: `inductor` for the Triton code that PyTorch generates, by its name; `triton`, by the JSON file
  -- beside its cubin, or by a plain name, a fixed block size and lines of Python; else `cuda`.
  language text check (language in ('cuda', 'triton', 'inductor')),
  -- As in `instruction_counts`. NULL in an export from before it was added.
  beside_sass boolean
);
