-- The tensor-core instructions in use on each target.
--
-- It shows whether a build for a new GPU uses that GPU's own instructions: HGMMA and QGMMA on
-- sm_90a, UTCHMMA and its kin on sm_100a.
--
-- kind: report
select arch, opcode, count(distinct function_id) as functions, count(*) as instrs
from instructions
where class = 'tensor'
group by arch, opcode
order by length(rtrim(arch, 'af')), arch, instrs desc, opcode;
