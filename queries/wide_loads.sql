-- Every load from global memory is at least 128 bits wide.
--
-- A float4 or int4 is loaded at once only while the compiler knows it to be aligned and all of it is
-- used. Asynchronous copies and loads through generic pointers count too. Choose the kernels with --kernel.
--
-- kind: gate
-- param: within text = 'function' -- `loop` judges only the loads inside loops.
select path, arch, name, mangled, count(*) as value,
  concat('narrow loads: ', count(*), ', the first `', first_value(text order by pc), '`') as message,
  first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from sequences('(LDG|LDGSTS|LD).!(128|256)', $within)
group by function_id, path, arch, name, mangled
order by value desc, function_id;
