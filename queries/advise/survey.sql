-- One line for each function in `advice`, which holds the rows of `advise/findings`.
--
-- kind: report
select rank, total_impact as impact, name, arch,
  max(bottleneck) filter (where bottleneck_rank = 1) as primary_bottleneck,
  max(bottleneck) filter (where bottleneck_rank = 2) as secondary_bottleneck,
  first_value(rule order by score desc, rule) as top_rule,
  count(*) as findings, instances, path
from advice
group by rank, total_impact, name, arch, instances, path
order by rank;
