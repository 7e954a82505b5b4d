-- No kernel is a stub, which exits or traps at once.
--
-- A stub is what an `#if __CUDA_ARCH__` guard leaves on the targets that it excludes: it launches,
-- and computes nothing. Drop those targets from the build of its file.
--
-- kind: gate
select path, arch, name, mangled, cast(stub as bigint) as value, 'it exits or traps at once' as message
from kernels
-- CUB launches this one only to learn which architecture is running.
where stub is not false and match_key not in ('void cub::EmptyKernel<void>()', 'void cub::detail::EmptyKernel<void>()')
order by function_id;
