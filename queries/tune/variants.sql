-- Each kernel in each of its variants, the fastest first.
--
-- A variant is `pareto` if no other with the same kernels is as good in occupancy, spills, bank conflicts and
-- uncoalesced accesses, and better in one. That is the order of those without a time.
--
-- kind: report
-- provides: tune_variants
-- param: images text = '' -- Only the images with these ids, each between spaces.
-- param: top bigint = null -- How many variants of each kernel to list.
with tried as (
  select v.image_id, v.defines, v.path, v.arch, k.function_id, k.name, k.mangled, k.template, regs, smem, smem_dynamic,
    spill_bytes, loop_spill_instrs, bank_ways, uncoalesced, k.blocks_per_sm, round(occupancy_pct, 1) as occupancy_pct,
    device, calibration, e.block_shape, e.grid_shape, time_us, bound,
    coalesce(v.error, 'it cannot launch: ' || launch_error, case when k.name is null then 'it has no kernel that matches' end) as error,
    case when launch_error is null then unknown_reason end as unknown_reason
  from variants v
  left join kernels k on k.image_id = v.image_id
  left join (select function_id, device, calibration, block_shape, grid_shape, time_us, bound, unknown_reason from estimates) e
    on e.function_id = k.function_id
  where $images = '' or strpos($images, concat(' ', v.image_id, ' ')) > 0
), scores as (
  select image_id, concat(arch, string_agg(distinct template, ' ' order by template)) as kernels,
    min(coalesce(occupancy_pct, 0)) as occupancy, sum(coalesce(spill_bytes, 0)) as spills,
    max(coalesce(bank_ways, 1)) as ways, sum(coalesce(uncoalesced, 0)) as scattered
  from tried
  group by image_id, arch
  having count(error) = 0
), frontier as (
  select image_id as on_frontier
  from scores a left anti join scores b
    on a.kernels = b.kernels and b.occupancy >= a.occupancy and b.spills <= a.spills and b.ways <= a.ways and b.scattered <= a.scattered
    and (b.occupancy > a.occupancy or b.spills < a.spills or b.ways < a.ways or b.scattered < a.scattered)
), ranked as (
  select *, on_frontier is not null as pareto, case when error is null then cast(row_number() over (
    partition by template, arch, device
    order by error is not null, time_us, on_frontier is null, occupancy_pct desc, spill_bytes, regs, image_id, function_id) as bigint) end as rank
  from tried left join frontier on on_frontier = image_id
)
select rank, defines, time_us, bound, regs, spill_bytes, loop_spill_instrs, smem, smem_dynamic, blocks_per_sm, occupancy_pct, bank_ways,
  uncoalesced, pareto, error, unknown_reason, block_shape, grid_shape, device, calibration, name, template, mangled, arch, path, image_id
from ranked
where rank <= $top or $top is null
order by rank is null, template, arch, device, rank, image_id;
