-- Global memory is read before the wait for the previous kernel.
--
-- Under programmatic dependent launch that kernel may still be writing. Fetching weights early is the
-- point of the feature, so this is for checking. The compiler may also move a read-only load up by itself.
--
-- kind: report
select function_id, 10.0 as impact_pct,
  case when bool_or(detail = 'read_only') then 'medium' else 'low' end as confidence,
  concat(sum(instrs), case when bool_or(detail = 'read_only') then ' read-only' end, ' global ',
    case sum(instrs) when 1 then 'load comes' else 'loads come' end, ' before cudaGridDependencySynchronize()') as evidence,
  'If the previous kernel writes this data, load it after the wait, and not through __restrict__ or __ldg.' as suggestion,
  'If the previous kernel writes this data, put the tl.load after gdc_wait().' as triton_suggestion,
  'If the previous kernel writes this data, set torch._inductor.config.triton.enable_pdl = False.' as inductor_suggestion,
  min(pc) as pc, source_file, line
from instruction_weights
where idiom = 'before_grid_wait'
group by function_id, source_file, line, detail is not distinct from 'read_only';
