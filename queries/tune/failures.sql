-- The variants that do not compile or cannot launch, each with the first error.
--
-- kind: report
-- param: top bigint = null -- How many to list.
select distinct on (image_id) defines as variant, arch, path,
  trim(coalesce(regexp_match(error, '(?m)^.*(?:error|fatal).*$')[1], split_part(error, chr(10), 1))) as why
from tune_variants
where error is not null
order by image_id
limit $top;
