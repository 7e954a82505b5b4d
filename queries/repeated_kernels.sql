-- Kernels that two or more libraries each carry.
--
-- Every copy takes disk and, once loaded, device memory. Where `versions` is above 1 the copies
-- differ, so which library launches the kernel matters.
--
-- kind: report
-- param: top bigint = 20 -- How many rows to give.
with libraries as (
  select f.file_id, case when parent.kind = 'archive' then parent.path else f.path end as library
  from files f
  left join files parent on parent.file_id = f.parent_id
)
select min(name) as name, arch, count(distinct library) as libraries, count(distinct code_hash) as versions,
       sum(size) - max(size) as extra_size, string_agg(distinct library, ', ' order by library) as paths
from libraries
join kernels using (file_id)
group by match_key, arch
having min(library) <> max(library)
order by extra_size desc, name, arch
limit $top;
