-- No kernel or device function computes in double precision.
--
-- Most GPUs run FP64 at 1/32 or 1/64 of their FP32 rate. The usual cause is a literal such as 0.5
-- in place of 0.5f. The slow paths of sinf, cosf and tanf use FP64 too; accept those in a baseline.
--
-- kind: gate
select path, arch, name, mangled, count(*) as value, concat('FP64 instructions: ', count(*)) as message,
  first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from instructions
where opcode in ('DADD', 'DMUL', 'DFMA', 'DSETP', 'DMNMX', 'DMMA')
  or opcode in ('F2F', 'F2I', 'I2F', 'FRND') and modifiers like '%F64%'
group by function_id, path, arch, name, mangled
order by value desc, function_id;
