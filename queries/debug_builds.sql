-- Cubins that were built with -G, which turns optimisation off.
--
-- Such code often runs many times slower. For source lines alone, use -lineinfo.
--
-- kind: report
select path, arch, translation_unit, size
from images
-- Only -G records which register holds each variable.
where image_id in (select image_id from sections where category = 'debug' and section = '.nv_debug_info_reg_sass')
order by path, image_id;
