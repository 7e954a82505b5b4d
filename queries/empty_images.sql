-- Cubins that hold no function and no variable.
--
-- They come from .cu files with host code only, which a C++ compiler would build faster, or from
-- architecture guards. They also make a target look supported in tools that only list images.
--
-- kind: report
select path, arch, count(*) as images, sum(file_size) as file_size
from images
where kind = 'cubin' and global_size = 0 and image_id not in (select image_id from functions)
group by path, arch
order by file_size desc, path, arch;
