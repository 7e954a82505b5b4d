-- Kernels whose code changed, and whose resources are unknown or estimated on one side.
--
-- kind: diff
with unknown as (
  select side, function_id,
    case when regs is null then 'regs' when stack is null then 'stack' when smem is null then 'smem' else 'spills' end as metric
  from diff_kernels
  where regs + stack + smem is null or spill_exact is not true
)
select name, arch, coalesce(n.metric, o.metric) as metric
from diff_pairs
left join unknown o on o.side = 'old' and o.function_id = old_id
left join unknown n on n.side = 'new' and n.function_id = new_id
where is_code_changed and coalesce(n.metric, o.metric) is not null
order by name, arch, pair_id;
