-- No file holds the same kernel more than once for one architecture.
--
-- A kernel that is defined in a header is compiled into every translation unit that uses it.
-- Move it into one unit, or instantiate the template there alone.
--
-- kind: gate
select path, arch, min(name) as name, min(mangled) as mangled, count(*) as value,
  concat(count(*), ' copies, which waste ', bytes(sum(code_size) - max(code_size))) as message
from kernels
-- Every unit that includes CUB has this empty one.
where match_key not in ('void cub::EmptyKernel<void>()', 'void cub::detail::EmptyKernel<void>()')
group by file_id, path, arch, match_key, code_hash
having count(*) > 1
order by sum(code_size) - max(code_size) desc, min(function_id);
