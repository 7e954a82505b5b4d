-- The units of the JSON of `ls` and `report`: one for each cubin.
--
-- kind: report
select image_id,
       concat(
         regexp_replace(images.path, '^.*[/\\!]', ''),
         case when files.kind <> 'cubin' then concat('.', image_id, '.', arch, '.cubin') end
       ) as label,
       arch, images.sha256 as cubin_sha256, images.path, toolkit
from images join files using (file_id)
where images.kind = 'cubin'
order by image_id;
