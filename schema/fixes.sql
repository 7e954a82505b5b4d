-- One row per kernel as it is, and one for each of its flaws, with the estimated time of the launch once that is fixed.
-- `findings.speedup` comes from here. docs/estimates.md says what each fix changes.
--
-- compiled: *
-- none: bottleneck, pc, unknown_reason
-- unknown: time_us, speedup, saved_us, saved_last_us, bound, bound_pct by unknown_reason
-- export: never
create table fixes (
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
  -- The first GPU that the kernel has in `estimates`.
  device text not null,
  -- What is fixed, as `findings` names it. NULL for the kernel as it is, which is its only row if it has no time.
  bottleneck text check (bottleneck in ('bank conflicts', 'uncoalesced loads', 'uncoalesced stores', 'register spills', 'FP64 arithmetic', 'occupancy')),
  -- The first instruction that has the flaw. NULL for spills and occupancy, which are fixed in the whole kernel.
  pc bigint,
  -- Its source. All that a line has of one flaw is fixed together; without `-lineinfo`, all that the kernel has.
  source_file text,
  -- The line in `source_file`.
  line bigint,
  -- The estimated time in microseconds after the fix.
  time_us double,
  -- The time now over `time_us`. It is below 1 if the fix costs more than it saves.
  speedup double,
  -- The time now less `time_us`.
  saved_us double,
  -- What the fix saves once the kernel's other flaws are fixed. One flaw can hide another.
  saved_last_us double,
  -- What bounds the kernel after the fix, as in `estimates`.
  bound text check (bound in ('issue', 'alu', 'fma', 'fp64', 'special', 'tensor', 'l1', 'constant', 'l2', 'dram', 'atomic', 'barrier', 'fetch', 'dispatch', 'latency')),
  -- The time that the bound alone takes, in percent of `time_us`.
  bound_pct double,
  -- Why `time_us` is NULL.
  unknown_reason text
);
