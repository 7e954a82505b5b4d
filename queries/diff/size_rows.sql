-- The rows of `diff_sizes`, the largest change of each part first.
--
-- kind: diff
select * from diff_sizes
order by array_position(['total', 'cause', 'arch', 'library', 'template'], part), abs(delta) desc, name;
