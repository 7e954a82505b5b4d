-- What the marks in a matrix of many GPUs stand for.
--
-- kind: report
select concat(string_agg(concat(mark, ' ', status), ', ' order by gravity desc), '.') as text, 1 as place
from load_marks
where status in (select status from load_groups)
having count(*) > 0
union all
select distinct 'A small letter stands for some of a file''s kernels.', 2
from load_groups
group by path, device
having min(status) <> max(status)
order by place;
