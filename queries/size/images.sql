-- Each image, with the bytes that it takes in the inputs. Reads `size_files`.
--
-- `cuxray size` keeps these rows as `size_images`.
--
-- kind: report
select image_id, file_id, library_id, images.path, scale, sm,
       coalesce(arch, 'unknown') as arch,
       case images.kind when 'cubin' then 'sass' else images.kind end as kind,
       coalesce(host_section, '') as section,
       fatbin_id, fatbin_id - min(fatbin_id) over (partition by file_id) as fatbin,
       size, cast(images.file_size * scale as bigint) as file_size
from images
join size_files using (file_id)
order by image_id;
