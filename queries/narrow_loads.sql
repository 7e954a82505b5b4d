-- Loops that read global memory in many small pieces.
--
-- If a thread's loads are neighbours, one load of up to 16 bytes can replace them: use a vector
-- type such as float4 or uchar4, on aligned data.
--
-- kind: report
-- param: max_width bigint = 2 -- The widest load, in bytes, that counts as narrow.
-- param: min_loads bigint = 4 -- How many of them a loop must have.
-- param: top bigint = 20 -- How many loops to list.
select name, arch, loop_id, loop_depth, count(*) as loads, sum(width) as bytes_loaded,
       first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from instructions
where opcode = 'LDG' and width <= $max_width and loop_depth > 0
group by function_id, name, arch, loop_id, loop_depth
having count(*) >= $min_loads
order by loads desc, name, arch, function_id, loop_id
limit $top;
