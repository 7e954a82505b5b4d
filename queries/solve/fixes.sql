-- The rows of `shared_layouts`, in elements, and which of its fixes to prefer.
--
-- The fix that leaves the fewest wavefronts comes first. In a tie that is the padding, which changes one line,
-- unless it costs a block on the SM or is not of the likeliest rows. A padding that passes the 48 KiB of static
-- shared memory comes last. No binary records an array's shape, so a fix in rows says which it assumes.
--
-- kind: report
-- provides: solve_fixes
with shaped as (
  select l.*,
    coalesce(row_bytes, array_row_bytes) / element_bytes as columns,
    padding_bytes / element_bytes as added_columns,
    (array_bytes + row_bytes - 1) / row_bytes * padding_bytes as added_bytes,
    -- The swizzle on elements: the number of values that it flips, the lowest of them, and the lowest that it reads.
    1 << swizzle_bits as choices,
    (1 << swizzle_base) / element_bytes as piece,
    (1 << (swizzle_base + swizzle_shift)) / element_bytes as period,
    launch_arch, regs, threads, coalesce(smem_dynamic, 0) as dynamic_bytes
  from shared_layouts l
  left join (select function_id as kernel_id, launch_arch, regs, threads, smem_dynamic from kernels) on kernel_id = function_id
), priced as (
  select *, coalesce(array_offset < smem and smem + added_bytes > 48 * 1024, false) as overflows,
    coalesce(blocks_per_sm(launch_arch, regs, threads, smem + dynamic_bytes + added_bytes)
      < blocks_per_sm(launch_arch, regs, threads, smem + dynamic_bytes), false) as costs_block
  from shaped
)
select function_id, path, arch, name, mangled, pc, source_file, line, kind, accesses, conflicts, conflicts_after, unchecked_accesses, needs_arguments,
  row_bytes, padding_bytes, swizzle_bits, swizzle_base, swizzle_shift, wavefronts, wavefronts_after, ideal,
  case kind when 'unknown' then 'not known' else
    concat(coalesce(array_name, concat('at byte ', array_offset)), ': ', (array_bytes / element_bytes) || ' ', 'elements of ', element_bytes,
      case element_bytes when 1 then ' byte' else ' bytes' end)
  end as declaration,
  case kind
    when 'padding' then concat(
      'if its rows have ', columns, ' elements, make that ', columns + added_columns,
      case when fits_any_rows then
        concat('; else move element i to i + i / ', columns, ' * ' || nullif(added_columns, 1), ', in an array of ' || ((array_bytes + added_bytes) / element_bytes))
      end,
      case when splits_vectors then '; not if the source casts it to vectors' end,
      case when overflows then '; it then needs dynamic shared memory' when costs_block then '; it costs a block on each SM' end)
    when 'swizzle' then concat(
      'if its rows have ' || columns || ' elements, index ' || case
        when period % columns = 0 and columns % (piece * choices) = 0 then
          concat('[r][c ^ (r', ' / ' || nullif(period / columns, 1), ' % ', choices, ' * ' || nullif(piece, 1), ')]')
        when columns % (period * choices) = 0 then
          concat('[r][c ^ (c / ', period, ' % ', choices, ' * ' || nullif(piece, 1), ')]')
        when piece % columns = 0 then
          concat('[r ^ (r / ', period / columns, ' % ', choices, ' * ' || nullif(piece / columns, 1), ')][c]')
      end || '; else ',
      'move element i to i ^ (i / ', period, ' % ', choices, ' * ' || nullif(piece, 1), ')',
      ', which is Swizzle<', swizzle_bits, ',', cast(log2(piece) as bigint), ',', swizzle_shift, '>')
    when 'none' then 'none of the paddings and swizzles tried helps; change which lane takes which element'
    else 'none was tried: only running the launch gives the addresses, and `cuxray why` says why'
  end as fix,
  cast(row_number() over (
    partition by function_id, pc order by overflows, round(wavefronts_after, 6), costs_block,
      coalesce(row_bytes <> array_row_bytes, false), kind) as bigint) as preference
from priced;
