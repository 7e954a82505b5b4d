-- What an editor shows above each kernel, the worst first.
--
-- kind: report
select function_id, name, mangled,
  concat_ws(' · ',
    arch,
    case when needs_linking then 'at least ' else '' end || regs || ' registers',
    case
      when launch_error is not null then 'cannot launch'
      when threads is null then 'block size unknown'
      when occupancy_pct is null then 'occupancy unknown'
      else concat(case when needs_linking or smem_dynamic is null and uses_smem_dynamic is not false then 'at most ' end,
        round(occupancy_pct, 1), '% occupancy at ', threads, ' threads')
    end,
    case
      when spill_bytes is null or spill_bytes = 0 and lacks_callees then 'spills unknown'
      when spill_bytes = 0 then case when spill_exact then 'no spills' else 'no spills seen' end
      else concat(case when not spill_exact then 'about ' when lacks_callees then 'at least ' end, spill_bytes, ' spill bytes')
    end
  ) as summary
from kernels
order by launch_error is null, spill_bytes desc, occupancy_pct, regs desc, function_id;
