-- No kernel or device function holds a sequence of instructions.
--
-- kind: gate
-- param: pattern text -- As for `sequences`, such as "STS; ...!BAR; LDS".
-- param: within text = 'function' -- `loop` or `block`, if a match must lie in one.
select path, arch, name, mangled, count(*) as value,
  concat('matches: ', count(*), ', the first `', first_value(text order by pc), '`') as message,
  first_value(source_file order by pc) as source_file, first_value(line order by pc) as line
from sequences($pattern, $within)
group by function_id, path, arch, name, mangled
order by value desc, function_id;
