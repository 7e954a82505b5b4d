-- Kernels that still call printf, assert or malloc.
--
-- Even a call that never runs costs registers and stack. Build with -DNDEBUG to drop asserts.
--
-- kind: report
-- param: top bigint = 20 -- How many rows to give.
with calls as (
  select path, name, arch, unnest(string_to_array(decoded, ', ')) as callee
  from attributes
  where attribute = 'EXTERNS' and name is not null
)
select name, case callee when 'vprintf' then 'printf' when '__assertfail' then 'assert' else callee end as calls,
       string_agg(distinct arch, ' ' order by arch) as archs, path
from calls
where callee in ('vprintf', '__assertfail', 'malloc', 'free')
group by path, name, callee
order by calls desc, name, path
limit $top;
