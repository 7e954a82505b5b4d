-- The sweep of each GPU in one line: a character for each block size, as high as its occupancy.
--
-- kind: report
select device,
       string_agg(substr('·▁▂▃▄▅▆▇█', 1 + cast(ceil(occupancy_pct / 12.5) as bigint), 1), '' order by threads) as "32 to 1024 threads",
       max(occupancy_pct) as best_pct,
       first_value(case when blocks_per_sm > 0 then threads end order by occupancy_pct desc, threads) as first_at,
       max(threads) filter (where blocks_per_sm > 0) as max_block_size
from sweep join archs on arch = device_arch(device)
group by device, sm
order by sm, device;
