-- What each side holds and which toolkit built it, going by one image of each file and architecture.
--
-- kind: diff
with samples as (
  select side, min(image_id) as image_id, count(*) as kernels from diff_kernels group by side, file_id, arch
),
toolkits as (
  select 'old' as side, image_id, toolkit from old.images
  where image_id in (select image_id from samples where side = 'old')
  union all
  select 'new' as side, image_id, toolkit from new.images
  where image_id in (select image_id from samples where side = 'new')
)
select s.side, sum(kernels) as kernels, string_agg(distinct toolkit, ', ' order by toolkit) as toolkit
from samples s join toolkits t on t.side = s.side and t.image_id = s.image_id
group by s.side
order by s.side desc;
