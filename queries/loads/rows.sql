-- The flat rows of `cuxray loads`.
--
-- Like the others in this folder, it reads `checked`: the rows of `loads.sql`, native ones included.
--
-- kind: report
-- param: all boolean = false -- List native kernels too.
select * from checked where $all or status <> 'native' order by path, name, mangled, device;
