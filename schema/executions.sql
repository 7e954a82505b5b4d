-- One row per instruction of a kernel, with what it does in the launch that `estimates` describes. Its columns are
-- named as those of `samples`, which a profiler measures.
--
-- lacks: machine_code
-- none: unknown_reason
-- unknown: executed, sectors, ideal_sectors, wavefronts, ideal_wavefronts, share_pct by unknown_reason
-- export: never
-- products: device
create table executions (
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
  -- The GPU that `share_pct` is for: the first that the kernel has in `estimates`.
  device text not null,
  -- The instruction's offset in the kernel's code.
  pc bigint not null,
  -- Such as `LDG`.
  opcode text,
  -- The whole instruction.
  text text,
  -- How often a warp executes it, over the whole grid.
  executed bigint,
  -- Sectors of global memory that it asks for.
  sectors bigint,
  -- Those that would do.
  ideal_sectors bigint,
  -- Wavefronts that it takes in shared memory.
  wavefronts bigint,
  -- Those that would do.
  ideal_wavefronts bigint,
  -- An estimate of its share of the warps' time, in percent. A wait counts for the instruction that is waited for.
  share_pct double,
  -- Why the counts or the share are NULL, as in `estimates`.
  unknown_reason text,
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
  kernel_line bigint
);
