-- One row per match of a pattern in machine code. It is called with the pattern, as in
-- `from sequences('LDG.128 %v; ...; STG.128 *, %v')`, and with `within => 'loop'` or `'block'` if a match must lie in one.
-- No two matches share an instruction. docs/sequences.md has the language.
--
-- takes: pattern, within
-- lacks: machine_code
-- export: never
create table sequences (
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
  -- Whether the function is an entry point.
  is_kernel boolean not null,
  -- The byte offset of its first instruction.
  pc bigint not null check (pc <= last_pc),
  -- That of its last one.
  last_pc bigint not null,
  -- Those of all its instructions. The ones in its gaps are no part of it.
  pcs bigint[] not null,
  -- How many instructions it has.
  instrs bigint not null check (instrs > 0),
  -- Its instructions as in `instructions.text`, with `;` between them and `...` for a gap.
  text text,
  -- What the pattern's variables stand for, as in `%v=R4 %p=P0`; empty if it has none.
  variables text not null,
  -- The innermost loop that holds all of it, as in `cfg_loops`. NULL if none does.
  loop_id bigint,
  -- How many loops hold all of it.
  loop_depth bigint,
  -- The source of its first instruction: the innermost inlined frame outside the toolkit's and the system's headers. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint
);
