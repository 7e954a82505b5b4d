-- The kernel is launched very often, and runs for less time than a launch takes the host.
--
-- kind: report
-- needs: launches
select function_id, first_launch_id, 'launch overhead' as bottleneck, 'medium' as confidence, 50 * sum(of_kernel) as impact_pct,
  concat(sum(launches), ' launches take ', nanoseconds(1.0 * sum(duration_ns) / sum(launches)), ' each') as evidence,
  'Fuse it with its neighbours or batch its calls. A CUDA graph, if there is none yet, spares the host each launch.' as suggestion,
  'Fuse it with its neighbours or batch its calls. A CUDA graph (torch.cuda.graph), if there is none yet, spares the host each launch.' as triton_suggestion,
  'Use torch.compile(mode="reduce-overhead"), which replays a CUDA graph, and remove graph breaks so that more is fused.' as inductor_suggestion
from launch_shapes
where is_tiny
group by function_id, first_launch_id
having sum(launches) >= 100;
