-- One row, unless the filters match no kernel on either side, compiled or not.
--
-- kind: diff
select name from old.functions where is_kernel union all select name from new.functions where is_kernel limit 1;
