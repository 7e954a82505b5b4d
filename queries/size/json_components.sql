-- The components as cubloaty lists them. Reads `size_components`.
--
-- kind: report
select section, kind, arch, images, size, file_size, opaque, kernels from size_components order by position;
