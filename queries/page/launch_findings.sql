-- What is wrong with the launches of the kernels whose code is not among the inputs.
--
-- kind: report
select k.rank, rule, evidence, coalesce(case when is_inductor(k.name) then inductor_suggestion end, suggestion) as suggestion
from _launch_matches m join hot_kernels k on k.first_launch_id = m.first_launch_id
where k.function_id is null
order by k.rank, rule, evidence;
