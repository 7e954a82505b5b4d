-- A function whose code can be examined, if there is one.
--
-- kind: report
-- param: ptx boolean = true -- Whether PTX will do.
select function_id from instruction_weights where $ptx or arch like 'sm%' limit 1;
