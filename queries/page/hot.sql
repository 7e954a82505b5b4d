-- The kernels that ran, the longest first.
--
-- kind: report
select rank, function_id, name, match, op, launches, duration_ns, share_pct, regs, occupancy_pct
from hot_kernels
order by rank;
