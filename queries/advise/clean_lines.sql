-- `advise/clean` in sentences.
--
-- kind: report
-- param: top bigint = null -- How many to list.
select concat(name, ' (', arch, ') has nothing to fix. It takes about ', nanoseconds(cast(1000 * time_us as bigint)), ' on ', device, ', and ',
  case bound when 'latency' then concat('spends ', bound_pct, '% of that in waits that too few warps or loads in flight leave open.')
    else concat('runs at ', bound_pct, '% of its bound, which is ', bound, '.') end) as text
from clean_kernels
order by time_us desc, name, path
limit $top;
