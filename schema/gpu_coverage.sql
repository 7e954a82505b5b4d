-- The rows of `loads`, counted by file, GPU architecture and status. Exports store it, so that other
-- engines need no load rule.
--
-- estimate: status by case when status = 'unknown' then 'an image does not show where it runs' end
-- ignores: arch, device
-- export: stored
create table gpu_coverage (
  -- The input that holds the file.
  artifact_id bigint not null references artifacts,
  -- The file.
  file_id bigint not null references files,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The GPU's architecture, such as `sm_103`.
  device text not null,
  -- As in `loads`: `native`, `jit`, `not_guaranteed`, `unknown`, `stub`, `cannot_launch` or `missing`.
  status text not null check (status in ('native', 'jit', 'not_guaranteed', 'unknown', 'stub', 'cannot_launch', 'missing')),
  -- How many of the file's kernels have that status there.
  kernels bigint not null
) as
select artifact_id, file_id, path, device, status, kernels
from (select file_id, device, status, count(*) as kernels from loads group by all)
join files using (file_id);
