-- The large files and members of packages that hold no CUDA code.
--
-- kind: report
-- param: top bigint = null -- How many to list.
-- param: min_pct double = 1 -- The least share of the inputs that is worth a row.
select *
from (
  select path, file_size as size, stored_size as file_size,
         100.0 * stored_size / (select sum(file_size) from size_files where is_input) as file_pct
  from size_files
  where lacks_cuda and stored_size > 0
)
where file_pct >= $min_pct
order by file_size desc, path
limit $top;
