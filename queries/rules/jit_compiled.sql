-- The binary has no machine code for this GPU, so the driver compiled PTX at run time.
--
-- kind: report
-- needs: launches
select function_id, first_launch_id, 'high' as confidence, 10 as impact_pct,
  concat('The driver compiled it from PTX for ', min(gpu_arch), ', which delays its first launch') as evidence,
  concat('Build for ', min(gpu_arch), ', which also lets the source use what that GPU adds.') as suggestion,
  concat('Compile it with a release of Triton that knows ', min(gpu_arch), '.') as triton_suggestion,
  concat('Use a release of PyTorch that knows ', min(gpu_arch), '.') as inductor_suggestion
from launch_shapes
where is_jit
group by function_id, first_launch_id;
