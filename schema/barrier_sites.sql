-- One row per barrier of a block (`BAR`), with the threads that provably skip it while others wait. Only what the
-- thread index decides is proof, together with `--grid` and `--arg`.
--
-- lacks: machine_code, barrier_paths
-- none: unknown_cause, barrier_id, branch_pc, block_index, waiting_thread, skipping_thread, skipping_threads, leaves_loop, splits_warp, is_aligned, sequel, sequel_pc
-- came_with: unanalyzed_barriers
-- of_block: branch_pc, branch_line, block_index, waiting_thread, skipping_thread, skipping_threads, leaves_loop, splits_warp, is_aligned, sequel, sequel_pc
-- of_block: unknown_cause by 'shape'
create table barrier_sites (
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
  -- The block's size, given or declared. Without it, the threads of the largest block are looked at.
  threads bigint,
  -- The instruction's offset in the function's code.
  pc bigint not null,
  -- Which of the 16 barriers it is; `__syncthreads` takes 0. NULL if a register holds the number.
  barrier_id bigint,
  -- Whether it names how many threads take part. Such a barrier is not judged.
  has_count boolean not null,
  -- Whether it stands for a cluster's barrier in a launch without clusters. Such a barrier is not judged either.
  is_fallback boolean not null,
  -- Why it could not be judged: `shape` if that needs `--threads X,Y`, `call` if it depends on the callers, `run_time`
  -- if on the thread together with an argument, the block's index or data, or `intractable`.
  unknown_cause text check (unknown_cause in ('shape', 'call', 'run_time', 'intractable')),
  -- The branch, or the guarded instruction, at which the threads part. This and what follows are NULL if no
  -- thread provably skips the barrier, other than by exiting on the spot.
  branch_pc bigint,
  -- Its source line. NULL without `-lineinfo`.
  branch_line bigint,
  -- A block of `--grid` in which they part, counted along x first. NULL if it takes no particular one.
  block_index bigint,
  -- The lowest thread that may wait, counted through the block along x first.
  waiting_thread bigint,
  -- The lowest thread that skips.
  skipping_thread bigint,
  -- How many skip. NULL if the block's size is not known.
  skipping_threads bigint,
  -- Whether they skip it by leaving its loop after fewer turns.
  leaves_loop boolean,
  -- Whether some warp has lanes on both sides.
  splits_warp boolean,
  -- Whether the code needs all lanes of a warp to come together, as `__syncthreads` does and `barrier.sync` does not.
  is_aligned boolean,
  -- What the skipping threads do. `later_barrier`: they arrive at one that the others come to after this one.
  -- `access`: they load, or store to shared memory, in code that the others run after it. `own_barrier`: they
  -- arrive at one that the others do not run. `exit`: none of these.
  sequel text check (sequel in ('later_barrier', 'access', 'own_barrier', 'exit')),
  -- That barrier or access.
  sequel_pc bigint,
  -- How many loops of its own routine hold the barrier.
  loop_depth bigint,
  -- The barrier's source. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint
);
