-- The driver would refuse the launch that is assumed.
--
-- kind: report
-- needs: machine_code, block, dynamic_shared, linking
select function_id, 'high' as confidence, 100 as impact_pct, concat('It cannot launch: ', launch_error) as evidence,
  case occupancy_limiter
    when 'registers' then concat('Use a smaller block, or compile with __launch_bounds__(', threads, ').')
    when 'shared_memory' then 'Use smaller tiles or fewer stages.'
    else 'Change the launch, or what the kernel declares.'
  end as suggestion,
  case occupancy_limiter
    when 'registers' then 'Lower num_warps, or set maxnreg.'
    when 'shared_memory' then 'Lower num_stages, or use smaller tiles.'
    when 'tensor_memory' then 'Use a smaller tile for the accumulator.'
    else 'Launch it with the num_warps and num_ctas that it was compiled for, or compile it anew.'
  end as triton_suggestion,
  'Compile the model on the GPU that runs it, with an empty TORCHINDUCTOR_CACHE_DIR.' as inductor_suggestion
from kernels
where launch_error is not null;
