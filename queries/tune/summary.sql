-- What the ranking rests on, in sentences.
--
-- kind: report
-- param: top bigint = null -- How many variants of each kernel are listed.
select concat_ws(' ',
  case when count(time_us) > 0
    then concat('The times are estimates for ', array_to_string(array_sort(array_agg(distinct device) filter (where time_us is not null)), ' and '), ' with ',
      array_to_string(array_sort(array_agg(distinct arch) filter (where time_us is not null)), ' and '), ' code',
      max(case calibration when 'extrapolated' then ', extrapolated from Hopper' end),
      '. Time the first few to choose between those that are close.')
    when count(occupancy_pct) = 0 then 'With --threads the frontier goes by occupancy too, and with --grid the variants get times.'
    when count(grid_shape) = 0 then 'Those on the frontier are worth timing. With --grid they get estimated times.'
    else 'Those on the frontier are worth timing.' end,
  case when greatest(max(rank), count(distinct image_id) filter (where error is not null)) > $top
    then concat('There are ', count(distinct image_id), ' variants; --all lists the rest.') end) as text
from tune_variants
having count(rank) > 0;
