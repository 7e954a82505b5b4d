-- An array is indexed at run time, so it lives in local memory and not in registers.
--
-- In PTX any load from local memory counts, since arrays with fixed indices never get there.
--
-- kind: report
select function_id, 'local memory' as bottleneck, 'high' as confidence, sum(cost) as cost,
  concat('Local memory is accessed at a computed address (', sum(instrs), ' ',
    case sum(instrs) when 1 then 'place' else 'places' end, ', loop depth ', max(loop_depth), ')') as evidence,
  'Make each index a constant (#pragma unroll, or a chain of selects), or move the array to shared memory.' as suggestion,
  'A libdevice function or inline assembly keeps an array there. Use a fast form such as libdevice.fast_sinf, or a narrower dtype.' as triton_suggestion,
  'A math function keeps an array there. Give it float32 and not float64, or compute it once outside the compiled region.' as inductor_suggestion,
  first_value(pc order by cost desc, pc) as pc,
  first_value(source_file order by cost desc, pc) as source_file,
  first_value(line order by cost desc, pc) as line
from instruction_weights
where idiom = 'indexed_local' or category = 'local_load' and arch like 'compute%'
group by function_id;
