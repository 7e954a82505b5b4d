-- For each shared array that has bank conflicts, its best padding and its best swizzle, proved by working out
-- every access to it again. Under `-lineinfo` an array is a declared variable. Otherwise it is a set of accesses
-- whose addresses overlap, or repeat each other's further on.
--
-- lacks: machine_code, shared_addresses
-- none: array_name, array_bytes, array_row_bytes, row_bytes, padding_bytes, swizzle_bits, swizzle_base, swizzle_shift
-- export: on_request
-- of_block: *
create table shared_layouts (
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
  -- The function's static shared memory, in bytes.
  smem bigint,
  -- The variable. NULL without `-lineinfo`, and for a part of one.
  array_name text,
  -- Where the array starts in the function's shared memory.
  array_offset bigint,
  -- Its size. NULL for the last array in dynamic shared memory.
  array_bytes bigint,
  -- The likeliest length of a row, by the strides of the accesses. The source may declare another. NULL if they suggest none.
  array_row_bytes bigint,
  -- The size of an element, inferred from the narrowest access and the variable's alignment.
  element_bytes bigint,
  -- The array's access with the worst conflict.
  pc bigint not null,
  -- How many accesses the array has.
  accesses bigint not null,
  -- How many of them have a conflict now.
  conflicts bigint,
  -- How many have one after the change.
  conflicts_after bigint,
  -- The function's shared accesses whose addresses are unknown. The proof does not cover them.
  unchecked_accesses bigint not null,
  -- Whether the addresses were worked out for the values of `--arg`, so that the proof holds for those only.
  needs_arguments boolean not null,
  -- `padding`; `swizzle`; `none` if none that was tried helps; or `unknown` for conflicts that only running the
  -- launch shows, whose array is not known.
  kind text not null check (kind in ('padding', 'swizzle', 'none', 'unknown')),
  -- For a padding, the bytes after each run of which it goes: the length that it takes a row to have.
  row_bytes bigint,
  -- The bytes to add to each row.
  padding_bytes bigint,
  -- Whether the proof holds however the array is declared. If not, its rows must have `row_bytes`.
  fits_any_rows boolean not null,
  -- Whether the padding misaligns wide accesses. The compiler splits those that it made, but a cast in the source would fault.
  splits_vectors boolean not null,
  -- For a swizzle, B of CuTe's `Swizzle<B,M,S>` on byte offsets: how many bits are flipped.
  swizzle_bits bigint,
  -- M: the lowest bit that is flipped.
  swizzle_base bigint,
  -- S: how far above them lie the bits that flip them.
  swizzle_shift bigint,
  -- The sum of `accesses.per_request` over the array now.
  wavefronts double not null,
  -- The same after the change, for the least favourable run-time offsets.
  wavefronts_after double not null check (wavefronts_after <= wavefronts),
  -- The same with no conflict.
  ideal double not null,
  -- The source of the access at `pc`. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint
);
