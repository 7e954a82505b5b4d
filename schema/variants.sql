-- One row per cubin, with what tells it from other builds of the same kernels. `cuxray tune` ranks these.
--
-- none: max_regs, error
-- export: never
create table variants (
  -- The image.
  image_id bigint primary key references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The image's target, such as `sm_90a` or `compute_80`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- Such as `BM=64 BN=128`: the macros that `tune` compiled it with, or the tile sizes, warps and stages that a Triton cache
  -- has, or those in a name such as `BM=64,BN=128.cubin`. Empty if there are none.
  defines text not null,
  -- The cap on registers that `tune-regs` made it under.
  max_regs bigint,
  -- All that nvcc or ptxas said, if it could not be made.
  error text
);
