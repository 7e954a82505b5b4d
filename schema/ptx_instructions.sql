-- One row per instruction of PTX, in a `.ptx` file or a fatbin. It needs no ptxas.
--
-- none: label, guard
-- export: on_request
-- ptx_opcodes: opcode
create table ptx_instructions (
  -- The function.
  function_id bigint not null references functions,
  -- The image.
  image_id bigint not null references images,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The target of the PTX, such as `compute_80`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- Whether the function is an entry point.
  is_kernel boolean not null,
  -- Its place in the function, from 0.
  ordinal bigint not null,
  -- The line of the PTX text on which it starts, from 1.
  ptx_line bigint not null,
  -- The label before it; the last, if there are several.
  label text,
  -- The predicate that it runs under, as `@%p1` or `@!%p1`. NULL if it always runs.
  guard text,
  -- `ld` in `ld.global.v4.f32`.
  opcode text not null,
  -- `global.v4.f32` in `ld.global.v4.f32`; empty if there are none.
  modifiers text not null,
  -- What follows those.
  operands text not null,
  -- The whole instruction, with single spaces and no `;`.
  text text not null,
  -- The source that its `.loc` names, or that of the call if it was inlined from a header of the
  -- toolkit or the system. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint
);
