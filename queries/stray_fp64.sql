-- Kernels that compute in double precision although no `double` is in their name.
--
-- Most GPUs run FP64 at 1/32 or 1/64 of their FP32 rate. The usual cause is a literal such as 0.1 in
-- place of 0.1f. The slow paths of sinf, cosf and tanf use a little FP64 too, and rarely run.
--
-- kind: report
-- param: top bigint = 20 -- How many kernels to list.
select name, arch, count(*) as fp64_instrs, count(*) filter (where loop_depth > 0) as in_loops,
       first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from instructions
where name !~ '\bdouble\d?\b'
  and (class = 'fp64' or class = 'convert' and modifiers like '%F64%')
group by function_id, name, arch
order by in_loops desc, fp64_instrs desc, name, arch, function_id
limit $top;
