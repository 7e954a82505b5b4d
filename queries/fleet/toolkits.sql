-- Which CUDA releases built the fleet's machine code, and for which targets.
--
-- kind: fleet
select coalesce(toolkit, 'unknown') as toolkit, arch, count(distinct artifact_id) as artifacts,
       count(*) as images, sum(file_size) as file_size
from images
where kind = 'cubin' and artifact_id in (select artifact_id from artifacts)
group by coalesce(toolkit, 'unknown'), sm, arch
order by 1, sm, arch;
