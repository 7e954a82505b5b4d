-- One part of `diff_sizes`, for people to read.
--
-- kind: diff
-- param: part text -- `total`, `cause`, `arch`, `library` or `template`.
-- param: top bigint = 20 -- How many rows to list.
select name, bytes(s.old) as old, bytes(s.new) as new,
  concat(case when delta > 0 then '+' end, bytes(delta)) as change,
  concat(case when s.code > 0 then '+' end, bytes(s.code)) as code,
  concat(case when s.compression > 0 then '+' end, bytes(s.compression)) as compression
from diff_sizes s
where part = $part
order by abs(delta) desc, name
limit $top;
