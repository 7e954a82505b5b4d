-- The cubins that have a kernel to rank, with their labels.
--
-- kind: report
select image_id, defines from variants where image_id in (select image_id from kernels) order by image_id;
