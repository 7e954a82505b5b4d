-- For each shared array with bank conflicts, the padding or swizzle that removes most of them.
--
-- `now` and `after` are wavefronts, summed over the array's accesses. Each fix is proved by working out all of those
-- again. `proof` says how many keep a conflict, and how many accesses of the kernel could not be checked.
--
-- kind: report
-- param: top bigint = null -- How many arrays to list, those with most to gain first.
select
  name,
  arch,
  coalesce(source_file || ':' || line, '0x' || to_hex(pc)) as site,
  declaration as "array",
  round(wavefronts, 2) as now,
  round(wavefronts_after, 2) as after,
  fix,
  concat(
    case conflicts_after when 0 then 'no conflict in ' else concat('conflicts remain in ', conflicts_after, ' of ') end,
    accesses, case accesses when 1 then ' access' else ' accesses' end,
    case when unchecked_accesses > 0 then concat('; ', unchecked_accesses, ' unchecked') end,
    case when needs_arguments then '; for the given arguments only' end) as proof,
  path
from solve_fixes
where preference = 1
order by wavefronts - ideal desc, name, arch, function_id, pc
limit $top;
