-- The rows of `shared_layouts`, in terms of each array's declaration, and which of its fixes to prefer.
--
-- The fix that leaves the fewest wavefronts comes first. In a tie that is the padding, which changes one line,
-- unless it costs a block on the SM. A padding that passes the 48 KiB of static shared memory comes last.
--
-- kind: report
-- provides: solve_fixes
with shaped as (
  select l.*, coalesce(array_name, 'array') as variable,
    array_row_bytes / element_bytes as columns,
    case when array_bytes % array_row_bytes = 0 then array_bytes / array_row_bytes end as row_count,
    array_bytes / array_row_bytes * padding_bytes as added_bytes,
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
select function_id, path, arch, name, mangled, pc, source_file, line, kind, accesses, conflicts, conflicts_after, unchecked_accesses,
  row_bytes, padding_bytes, swizzle_bits, swizzle_base, swizzle_shift, wavefronts, wavefronts_after, ideal,
  concat(variable,
    case when columns is null then concat('[', array_bytes / element_bytes, ']') else concat('[', row_count, '][', columns, ']') end,
    ' of ', element_bytes, '-byte elements', case when array_name is null then concat(', at byte ', array_offset) end) as declaration,
  case kind
    when 'padding' then concat(
      case when array_offset < smem then concat('declare ', variable, '[', row_count, '][', (row_bytes + padding_bytes) / element_bytes, ']')
        else concat('make its rows ', (row_bytes + padding_bytes) / element_bytes, ' elements long') end,
      case when overflows then ', in dynamic shared memory' when costs_block then ', which costs a block on each SM' end)
    when 'swizzle' then concat(
      case
        when period % columns = 0 and columns % (piece * choices) = 0 then
          concat('index ', variable, '[r][c ^ (r', ' / ' || nullif(period / columns, 1), ' % ', choices, ' * ' || nullif(piece, 1), ')]')
        when columns % (period * choices) = 0 then
          concat('index ', variable, '[r][c ^ (c / ', period, ' % ', choices, ' * ' || nullif(piece, 1), ')]')
        when piece % columns = 0 then
          concat('index ', variable, '[r ^ (r / ', period / columns, ' % ', choices, ' * ' || nullif(piece / columns, 1), ')][c]')
        else concat('move element i to i ^ (i / ', period, ' % ', choices, ' * ' || nullif(piece, 1), ')')
      end,
      ', which is Swizzle<', swizzle_bits, ',', cast(log2(piece) as bigint), ',', swizzle_shift, '>')
    else 'no padding or swizzle helps; change which lane takes which element'
  end as fix,
  cast(row_number() over (
    partition by function_id, pc order by overflows, round(wavefronts_after, 6), costs_block, kind) as bigint) as preference
from priced;
