-- Each function, with the bytes that it takes in the inputs. Reads `size_images`.
--
-- `cuxray size` keeps these rows as `size_functions`. No other of its queries unpacks an image.
-- Names take kilobytes, so those queries group by `name_id`.
--
-- kind: report
-- param: filter text = null -- Only functions whose demangled or mangled name matches.
-- param: label text = 'name' -- What to list functions by: `name`, `mangled` or `template`.
select function_id, image_id, i.library_id, i.arch, i.kind, i.section, name, text_hash(name) as name_id, mangled,
       case when $label = 'template' then template when $label = 'mangled' then mangled else name end as label,
       is_kernel, is_twin, stub, translation_unit, regs, stack, smem, code_size, code_hash,
       f.size, cast(f.file_size * scale as bigint) as file_size
from size_images i
join functions f using (image_id)
where $filter is null or mangled ~ $filter or name ~ $filter;
