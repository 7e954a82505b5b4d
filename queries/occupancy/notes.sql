-- What else stands in the way of the launch.
--
-- kind: report
with notes as (
  select device, unnest([
    case when threads > max_threads_per_block then concat('cannot launch: a block has at most ', max_threads_per_block, ' threads')
         when max_block_size = 0 then concat('cannot launch: a thread has at most ', max_regs_per_thread, ' registers')
         when threads > max_block_size then concat('cannot launch: at ', regs, ' registers a block has at most ', max_block_size, ' threads') end,
    case when smem > max_smem_per_block then concat('cannot launch on ', device, ': a block has at most ', max_smem_per_block, ' shared bytes')
         when smem > 48 * 1024 then 'shared memory above 48 KiB must be dynamic, and needs cudaFuncAttributeMaxDynamicSharedMemorySize' end,
    case when threads % 32 > 0 then concat(32 - threads % 32, ' of the last warp''s 32 lanes are idle') end]) as note
  from launches join archs on archs.arch = launches.arch
)
select device, note from notes where note is not null order by note, device;
