-- One row per thing that could not be read. Selecting from it opens every image. A file with no
-- CUDA in it is no problem.
--
-- export: always
create table problems (
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- `unreadable`, `changed`, `empty`, `truncated`, `corrupt`, `unsupported` or `too_large`. Once a query of the same
  -- session has decoded the code, also `unknown_encoding` or `unknown_target`, which are only ever warnings.
  -- So are `no_ptxas` and `not_assembled`, for a PTX file whose machine code was wanted but could not be made.
  -- `narrowed` is an export that lacks some of the targets that a query of the same session has asked about.
  kind text not null,
  -- Where in the file, and what is wrong.
  message text not null
);
