-- The kernels of a page of variants, of which the best get a page.
--
-- kind: report
-- provides: page_kernels
-- param: top bigint = null -- How many variants of each kernel get a page.
select k.* exclude (is_shown), coalesce(best <= coalesce($top, best), false) as is_shown
from report_kernels as k
join (select image_id, mangled, min(rank) as best from tune_variants group by 1, 2) as v
  on v.image_id = k.image_id and v.mangled = k.mangled;
