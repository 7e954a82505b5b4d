-- One row per instruction that reads or writes shared or global memory, with its cost for a block of the
-- assumed shape. An asynchronous copy has a row for each side. docs/accuracy.md gives the assumptions.
--
-- lacks: machine_code, generic_addresses
-- none: per_request, ideal, lane_stride, unknown_pc, unknown_reason, unknown_cause
-- unknown: per_request, ideal by case when unknown_cause = 'shape' then 'its block shape is not known; --threads gives it' end
-- unknown: per_request, ideal by case when unknown_cause <> 'idle' then 'some addresses are not known; `accesses.unknown_reason` says why' end
-- export: on_request
-- of_block: *
-- of_block: per_request, ideal, lane_stride, unknown_pc
-- of_block: unknown_cause by 'shape'
-- of_block: unknown_reason by 'the export was made for another block'
-- unknown: runs by 'it was not measured; give an Nsight Compute report with source counters'
create table accesses (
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
  -- The instruction's offset in the function's code.
  pc bigint not null,
  -- Such as `LDS`, `LDSM`, `STG` or `LDGSTS`.
  opcode text not null,
  -- `shared` or `global`.
  space text not null check (space in ('shared', 'global')),
  -- `load`, `store` or `atomic`.
  direction text not null check (direction in ('load', 'store', 'atomic')),
  -- Bytes per thread.
  width bigint not null,
  -- Wavefronts (shared) or 32-byte sectors (global) for one warp's request, averaged over the warps that
  -- make one. Pointers and run-time offsets are taken to be multiples of 32 bytes. NULL if it cannot be told.
  per_request double check (per_request >= ideal),
  -- What the same lanes would cost with no bank conflict, or with their data packed together.
  ideal double check (ideal >= 1),
  -- Why `per_request` is NULL: `data`, `stride`, `arithmetic`, `choice`, `induction`, `shape`, `call`,
  -- `unmodelled` or `intractable`; `idle` if no thread runs the instruction.
  unknown_cause text check ((unknown_cause is null) = (per_request is not null)),
  -- The instruction at which knowledge of the address was lost.
  unknown_pc bigint,
  -- The cause and that instruction, in words.
  unknown_reason text,
  -- The innermost loop that holds it, as in `cfg_loops`. NULL outside loops.
  loop_id bigint,
  -- How many loops of its own routine hold the instruction.
  loop_depth bigint,
  -- The innermost inlined frame outside the toolkit's and the system's headers. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint,
  -- The innermost frame of all, which may lie in such a header.
  inner_file text,
  -- The line in `inner_file`.
  inner_line bigint,
  -- The line of the outermost frame: in the function itself.
  kernel_line bigint,
  -- How often a warp ran it, on average. NULL unless an Nsight Compute report measured that, or `--grid` and `--arg` decide it.
  runs double,
  -- Bytes from each even lane's address to the next lane's, in the first warp: 0 if they share it, and `width` if they
  -- are neighbours. NULL if that differs from pair to pair, or is not known.
  lane_stride bigint
);
