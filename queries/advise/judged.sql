-- A function that the rules could judge, if there is one.
--
-- kind: report
select function_id from instruction_weights limit 1;
