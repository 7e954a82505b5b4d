-- The mark that stands for each status in a matrix of many GPUs, the gravest first.
--
-- kind: report
-- provides: load_marks
select * from (values
  (1, 'missing', 'M'), (2, 'driver_too_old', 'D'), (3, 'cannot_launch', 'L'), (4, 'stub', 'S'),
  (5, 'unknown', 'U'), (6, 'not_guaranteed', 'G'), (7, 'jit', 'J'), (8, 'native', '✓')
) as marks(gravity, status, mark);
