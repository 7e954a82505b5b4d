-- Code that profilers and cuxray cannot trace back to source lines.
--
-- Compile with -lineinfo. It leaves the machine code as it is, and makes the file larger.
--
-- kind: report
select i.path, i.arch, count(distinct i.image_id) as images, count(*) as kernels
from images i
join kernels k on k.image_id = i.image_id
where not has_line_info
group by i.path, i.arch
order by kernels desc, i.path, i.arch;
