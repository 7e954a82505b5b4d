-- Why variants do not compile or cannot launch: a row for each line of the message.
--
-- kind: report
select image_id, defines, unnest(string_to_array(trim(error), chr(10))) as message
from (
  select distinct on (image_id) image_id, coalesce(nullif(defines, ''), path) as defines, error
  from tune_variants
  where error is not null
  order by image_id);
