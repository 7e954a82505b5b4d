-- Files whose device code is stored uncompressed.
--
-- Machine code usually shrinks to a fraction of its size with -Xfatbin=-compress-all. A cubin that is a
-- file of its own cannot be compressed, and is left out.
--
-- kind: report
select i.path, count(*) as images, sum(i.file_size) as file_size
from images i
join files f using (file_id)
where compression = 'none' and i.kind in ('cubin', 'ptx') and f.kind not in ('cubin', 'ptx')
group by i.path
order by file_size desc, i.path;
