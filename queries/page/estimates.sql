-- The estimated time of each launch, and the time that each resource alone would take.
--
-- kind: report
select function_id, path, name, arch, device, is_native, calibration, grid_shape, block_shape, waves, instructions, l2_bytes, dram_bytes,
       time_us, least_time_us, most_time_us, bound, unknown_reason,
       issue_us, alu_us, fma_us, fp64_us, special_us, tensor_us, l1_us, constant_us, l2_us, dram_us, atomic_us, barrier_us,
       fetch_us, dispatch_us, latency_us
from estimate_ranked
order by time_us desc nulls last, place;
