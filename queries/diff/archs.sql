-- Architectures that only one side has.
--
-- kind: diff
with targets as (
  select side, arch, sm, kind from (
    select 'old' as side, arch, sm, kind from old.images
    union all
    select 'new' as side, arch, sm, kind from new.images
  )
  group by all
),
counts as (select side, arch, count(*) as kernels from diff_kernels group by all)
select t.arch, case min(t.side) when 'old' then 'removed' else 'added' end as change,
  min(kind) as kind, sum(kernels) as kernels
from targets t left join counts c on c.side = t.side and c.arch = t.arch
-- A cubin may be empty, and then supports nothing.
where kind <> 'cubin' or kernels > 0
group by t.arch
having count(distinct t.side) = 1
order by change desc, kind, min(sm), t.arch;
