-- The kernels of the JSON of `ls` and `report`, before `report` adds to them.
--
-- kind: report
select image_id, function_id, mangled as name, name as demangled,
       named_struct(
         'regs', regs, 'stack_frame', stack, 'shared_section', shared_section, 'smem_static', smem,
         'local', local_size, 'constant', constant_size
       ) as resources,
       named_struct('available', false) as pressure,
       null as spills, null as occupancy, null as grid, null as access, null as roofline,
       cast([] as text[]) as notes
from kernels
order by image_id, mangled, function_id;
