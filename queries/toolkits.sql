-- The CUDA releases that built each file.
--
-- Two releases in one file point to a prebuilt dependency or a stale object.
--
-- kind: report
select path, toolkit, count(*) as cubins, string_agg(distinct arch, ' ' order by arch) as archs
from images
where kind = 'cubin'
group by path, toolkit
order by path, cubins desc, toolkit;
