-- Paddings and swizzles that remove shared-memory bank conflicts.
--
-- `now` and `after` are wavefronts, summed over the array's accesses.
-- Each fix is proved by working out all of the array's accesses again. `proof` says whether conflicts
-- remain, and how many accesses of the kernel could not be checked. Offsets count bytes from the array's start.
--
-- kind: report
select
  name,
  arch,
  coalesce(source_file || ':' || line, '0x' || to_hex(pc)) as site,
  round(wavefronts, 2) as now,
  round(wavefronts_after, 2) as after,
  case kind
    when 'padding' then 'pad rows of ' || row_bytes || ' bytes to ' || (row_bytes + padding_bytes)
    when 'swizzle' then
      'offset ^= (offset >> ' || swizzle_shift || ') & 0x' || to_hex(((1 << swizzle_bits) - 1) << swizzle_base)
      || ', or Swizzle<' || swizzle_bits || ',' || swizzle_base || ',' || swizzle_shift || '>'
    else 'no padding or swizzle helps; change which lane takes which element'
  end as fix,
  case when wavefronts_after <= ideal then 'no conflict' else 'conflicts remain' end
    || ' in ' || accesses || case accesses when 1 then ' access' else ' accesses' end
    || case unchecked_accesses when 0 then '' else '; ' || unchecked_accesses || ' unchecked' end as proof,
  path
from shared_layouts
order by wavefronts - ideal desc, name, arch, function_id, pc, wavefronts_after, kind;
