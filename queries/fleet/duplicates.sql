-- Identical machine code that several packages each ship, by the bytes that sharing it would save.
--
-- kind: fleet
-- param: series text = 'package' -- The label that names a package. An artifact without it goes by its path.
-- param: top bigint = 50 -- How many kernels to list.
with packages as (
  select a.artifact_id, coalesce(l.label_value, a.path) as package
  from artifacts a left join labels l on l.artifact_id = a.artifact_id and l.label = $series
),
copies as (
  select code_hash, arch, package, min(name) as name, max(code_size) as code_size
  from packages p join kernels k on k.artifact_id = p.artifact_id
  where code_hash is not null
  group by code_hash, arch, package
)
select min(name) as name, arch, count(*) as packages, min(package) as first_package, max(package) as last_package,
       max(code_size) * (count(*) - 1) as repeated_bytes, code_hash
from copies
group by code_hash, arch
having count(*) > 1
order by repeated_bytes desc, code_hash, arch
limit $top;
