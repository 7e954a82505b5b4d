-- The causes in `diff_sizes`, for people to read.
--
-- kind: diff
select name as cause, concat(case when delta > 0 then '+' end, bytes(delta)) as change
from diff_sizes
where part = 'cause'
order by abs(delta) desc, name;
