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
-- Counting `loads` itself would sort every name once for each GPU.
with picks as (
  select fatbin_id, device, image_arch, array_position(['native', 'jit', 'not_guaranteed'], rule) as rank
  from image_loads
),
copies as (
  select file_id, fatbin_id, arch, text_hash(mangled) as kernel,
         stub and mangled not like '%cub%EmptyKernel%' as is_stub
  from functions
  where is_kernel
),
best as (
  select file_id, device, min(case when rank is null or image_arch <> arch then 5 when is_stub then 4 else rank end) as rank
  from picks
  join copies using (fatbin_id)
  group by file_id, device, kernel
)
select artifact_id, file_id, path, device, kernels,
       array_element(['native', 'jit', 'not_guaranteed', 'stub', 'missing'], cast(rank as bigint)) as status
from (select file_id, device, rank, count(*) as kernels from best group by all)
join files using (file_id);
