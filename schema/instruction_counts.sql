-- One row per kind of instruction in each loop of a function, and in its code outside loops, from SASS
-- or PTX. Padding is left out. It is far smaller than `instructions`, and is what the rules read.
--
-- lacks: machine_code
-- none: detail, idiom, width, pc
-- unknown: runs by 'it was not measured; give an Nsight Compute report with source counters'
create table instruction_counts (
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
  -- The name with template arguments folded to `<…>` and no parameters.
  template text not null,
  -- Whether this is PTX that comes with machine code, which says more, and that no profile shows in use.
  beside_sass boolean not null,
  -- The innermost loop, as in `cfg_loops`. NULL outside loops.
  loop_id bigint,
  -- How many loops of its own routine hold the instructions. NULL if a branch's targets are unknown.
  loop_depth bigint,
  -- `main`; `wait` in a short loop that polls a barrier; `slow_path` in what the compiler adds for the
  -- hard cases of a division, a root or `sinf`.
  role text not null check (role in ('main', 'wait', 'slow_path')),
  -- `fp32`, `fp16`, `fp64`, `integer`, `convert`, `sfu`, `tensor`, `global_load`, `global_store`,
  -- `global_atomic`, `shared_load`, `shared_store`, `shared_atomic`, `local_load`, `local_store`, `constant`,
  -- `texture`, `async_copy`, `tma`, `warp`, `barrier`, `sync`, `branch`, `exit`, `move`, `other` or `unknown`.
  category text not null check (category in ('fp32', 'fp16', 'fp64', 'integer', 'convert', 'sfu', 'tensor', 'global_load', 'global_store', 'global_atomic', 'shared_load', 'shared_store', 'shared_atomic', 'local_load', 'local_store', 'constant', 'texture', 'async_copy', 'tma', 'warp', 'barrier', 'sync', 'branch', 'exit', 'move', 'other', 'unknown')),
  -- Of arithmetic: `fma`, `max` (or min), `exp`, `scalar` (one half of a pair), `wgmma`. Of global accesses:
  -- `read_only`, `streaming`, `coherent`, or `generic` if the space is known only at run time. Else `shuffle`,
  -- `poll`, `grid_wait` (for the previous kernel), `diverge` (a warp may split here) or `back_edge`.
  detail text check (detail in ('fma', 'max', 'exp', 'scalar', 'wgmma', 'read_only', 'streaming', 'coherent', 'generic', 'shuffle', 'poll', 'grid_wait', 'diverge', 'back_edge')),
  -- `spill`; `indexed_local`, at a computed address; `float_via_double`, where a widened float meets a double
  -- constant and is narrowed again; `lone_wgmma`, waited for before the next starts; `before_grid_wait`;
  -- `adjacent_load`, of one or two bytes in a loop, right beside another of the same thread. All but spills get a row for each instruction.
  idiom text check (idiom in ('spill', 'indexed_local', 'float_via_double', 'lone_wgmma', 'before_grid_wait', 'adjacent_load')),
  -- Bytes that one such instruction moves for each thread.
  width bigint,
  -- Its floating-point or tensor operations for each thread; a multiply-add is two. NULL where a descriptor
  -- holds the shape.
  flops bigint,
  -- How many there are.
  instrs bigint not null check (instrs > 0),
  -- How often a warp ran each, on average. NULL unless an Nsight Compute report measured that, or `--grid` and `--arg` decide it.
  runs double,
  -- The offset of the first in the function's code. NULL for PTX.
  pc bigint,
  -- The source of the first. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint,
  -- Whether they are matrix products at the FP8 rate.
  is_fp8 boolean
);
