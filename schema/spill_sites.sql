-- One row per instruction that spills or refills registers, in kernels and device functions.
create table spill_sites (
  -- The function.
  function_id bigint not null references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The image's target, such as `sm_90a` or `compute_80`.
  arch text,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- The instruction's offset in the function's code.
  pc bigint not null,
  -- `store` for a spill, `load` for a refill.
  direction text not null check (direction in ('store', 'load')),
  -- `local`, or `shared` under `enable_smem_spilling`, which `ptxas -v` does not count.
  space text not null check (space in ('local', 'shared')),
  -- Bytes per thread.
  bytes bigint not null,
  -- False if the site is an estimate; see `kernels.spill_exact`.
  spill_exact boolean not null
);
