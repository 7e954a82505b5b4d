-- One row, unless the filters match no function on either side.
--
-- kind: diff
select name from old.functions union all select name from new.functions limit 1;
