-- The rows of `loads`, counted by file, GPU architecture and status. Exports store it, so that other
-- engines need no load rule.
create table gpu_coverage (
  -- The input that holds the file.
  artifact_id bigint not null references artifacts,
  -- The file.
  file_id bigint not null references files,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The GPU's architecture, such as `sm_103`.
  device text not null,
  -- As in `loads`: `native`, `jit`, `not_guaranteed`, `stub` or `missing`.
  status text not null,
  -- How many of the file's kernels have that status there.
  kernels bigint not null
) as
select artifact_id, c.file_id, files.path, device, status, kernels
from (select file_id, device, status, count(*) as kernels from loads group by all) c
join files on files.file_id = c.file_id;
