-- Kernels whose register count differs most between targets.
--
-- A block size that was tuned on one GPU may reach a lower occupancy on another.
--
-- kind: report
-- param: min_spread bigint = 8 -- The smallest difference to list.
-- param: top bigint = 20 -- How many kernels to list.
select name, min(regs) as fewest, first_value(arch order by regs, arch) as fewest_on,
       max(regs) as most, first_value(arch order by regs desc, arch) as most_on, path
from kernels
where regs is not null and stub is not true
group by path, name
having max(regs) - min(regs) >= $min_spread and fewest_on <> most_on
order by most - fewest desc, name, path
limit $top;
