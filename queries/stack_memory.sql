-- The device memory that the largest stacks make the driver reserve.
--
-- Before a kernel starts, the driver sets its stack aside for every thread that the whole GPU can
-- hold, and by default keeps it afterwards. It reserves 1 KiB a thread in any case, so only larger
-- stacks add to that. A NULL stack is open-ended, through recursion.
--
-- kind: report
-- param: device text = 'H100' -- A product, or an architecture, which stands for its GPU with the most SMs.
-- param: top bigint = 10 -- How many kernels to list.
with gpu as (
  select gpus.name as gpu, sm_count * max_threads_per_sm as resident_threads
  from gpus
  join archs using (arch)
  where device_name($device) in (gpus.name, gpus.arch)
  order by sm_count desc nulls last, gpus.name
  limit 1
)
select name, arch, stack, bytes(stack * resident_threads) as reserved,
       bytes(case when stack < 1024 then 0 else stack - 1024 end * resident_threads) as above_default, gpu
from kernels
left join gpu on true
where load_rule(arch, $device) = 'native' and (stack > 0 or stack is null)
order by stack desc nulls first, name, arch, function_id
limit $top;
