-- The kernels that a gate looks at.
--
-- `cuxray gate` keeps these rows as `gate_kernels`.
--
-- kind: report
select name, mangled, match_key, arch from kernels;
