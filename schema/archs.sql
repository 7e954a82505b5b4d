-- One row per compute capability, with the limits of one multiprocessor (SM). The figures are those
-- of `cuda_occupancy.h` (CUDA 13.5), CCCL's `arch_traits.h` and the CUDA Programming Guide.
--
-- none: barriers_per_sm
-- export: once
-- devices: arch
create table archs (
  -- Such as `sm_90`. Join an image on `sm`, or any target through `device_arch(arch)`.
  arch text primary key,
  -- Its number: 90.
  sm bigint not null,
  -- Its compute capability: `9.0`.
  capability text not null,
  -- Such as `Hopper`.
  generation text not null,
  -- Whether it is an integrated GPU, for which NVIDIA promises no binary compatibility.
  tegra boolean not null,
  -- Resident threads at most.
  max_threads_per_sm bigint not null check (max_threads_per_sm = 32 * max_warps_per_sm),
  -- Resident warps at most.
  max_warps_per_sm bigint not null,
  -- Resident blocks at most.
  max_blocks_per_sm bigint not null,
  -- Threads of the largest block.
  max_threads_per_block bigint not null,
  -- 32-bit registers.
  regs_per_sm bigint not null,
  -- Registers that one block can have.
  max_regs_per_block bigint not null,
  -- Registers that one thread can have.
  max_regs_per_thread bigint not null,
  -- Shared bytes at the largest carve-out.
  smem_per_sm bigint not null,
  -- Shared bytes that one block can have. Above 48 KiB they must be dynamic, and the kernel must opt in.
  max_smem_per_block bigint not null check (max_smem_per_block <= smem_per_sm),
  -- Shared bytes that the driver takes for each block.
  smem_reserved bigint not null,
  -- A block's shared bytes are allocated in multiples of this.
  smem_unit bigint not null,
  -- The sizes in KiB that shared memory can be given. The rest is L1 cache.
  carveouts_kb bigint[] not null,
  -- Named barriers. NULL where they never limit occupancy.
  barriers_per_sm bigint
);
