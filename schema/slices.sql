-- One row per shared or global access and instruction that its address is worked out from, with what is known of
-- that instruction's result. Of a pointer, only the lower word is followed. The steps of an access come in address order,
-- and the access itself last.
--
-- lacks: machine_code, generic_addresses
-- none: per_request, ideal, unknown_cause, unknown_reason, result, value, sources, inputs
-- export: never
create table slices (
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
  -- The access, as in `accesses`.
  access_pc bigint not null,
  -- `shared` or `global`. An asynchronous copy has a slice for each.
  space text not null check (space in ('shared', 'global')),
  -- What the access costs for any arguments, as in `accesses`.
  per_request double,
  -- What it would cost in the best layout.
  ideal double,
  -- Why `per_request` is NULL, as in `accesses`.
  unknown_cause text,
  -- The same in words.
  unknown_reason text,
  -- Whether the slice has all its steps. A long one is cut to the nearest 64, and the loss.
  is_complete boolean not null,
  -- `step`; `access`; or `join` if knowledge was lost where paths meet, just before this instruction.
  role text not null check (role in ('step', 'access', 'join')),
  -- The instruction's offset in the function's code.
  pc bigint not null,
  -- The instruction.
  text text,
  -- The register of a step that the address depends on.
  result text,
  -- What that holds, or for the access its address: `4 * threadIdx.x + arg1`. `uniform` is any number that all lanes of a
  -- warp share, `[0, 1, 4, …]` lists the first threads, and `unknown` may differ between lanes.
  value text,
  -- What it is made from: `R7 = threadIdx.x; UR4 = arg3`.
  sources text,
  -- Those of the sources that no instruction of the routine sets, such as a function's arguments.
  inputs text,
  -- Whether knowledge of the address was lost here.
  is_loss boolean not null,
  -- Whether the step leads to that loss, or from it to the access.
  bears_on_loss boolean not null,
  -- The instruction's source. NULL without `-lineinfo`.
  source_file text,
  -- The line in `source_file`.
  line bigint
);
