-- The functions that cuxray adds to SQL, in the order of the reference. `src/functions/` computes them.
-- A `number` loses its fraction, and a number may stand for `text`, as 90 does for 'sm_90'.

-- The warps that a launch keeps on an SM, in percent of the most that the SM can hold.
-- example: select occupancy('sm_120', 168, threads => 256)
create function occupancy(
  -- An architecture (`sm_90a`, `9.0`) or a product (`H100`). One that is missing from `archs` gives NULL.
  arch text,
  -- Registers per thread.
  regs bigint,
  -- Threads per block.
  threads bigint,
  -- Static plus dynamic shared bytes per block, without the driver's reserve. 0 if left out; an unknown value
  -- gives NULL.
  smem_total bigint default null,
  -- Barriers per block. 0 if left out; an unknown value gives NULL where barriers can be the limit (sm_90 and
  -- later).
  barriers bigint default null,
  -- The preferred size of an SM's shared memory in KiB. The largest if left out or NULL.
  carveout_kb bigint default null,
  -- What the kernel demands of a launch, as in `kernels.launch_limits`. Nothing if left out or NULL.
  launch_limits text default null,
  -- How the threads are laid out, such as `32,8`. Not checked if left out or NULL.
  block_shape text default null,
  -- The grid, likewise.
  grid_shape text default null
);

-- The blocks of a launch that fit on an SM at once. 0 if it cannot launch.
-- example: select blocks_per_sm('H100', 64, 256, smem_total => 65536)
create function blocks_per_sm(like occupancy);

-- Why the driver would refuse a launch, or NULL if it would not.
-- example: select launch_error('sm_90', 32, 256, 0, 0, null, 'max_threads=128')
create function launch_error(like occupancy);

-- The blocks that a whole GPU holds at once. Clusters leave some SMs of an H100 or H200 unused; for other GPUs
-- that is not known, and none is taken to be.
-- example: select blocks_per_wave('sm_90', 132, 1, cluster_size => 4)
create function blocks_per_wave(
  -- An architecture (`sm_90a`, `9.0`) or a product (`H100`). One that is missing from `archs` gives NULL.
  arch text,
  -- The GPU's multiprocessors.
  sm_count bigint,
  -- The blocks that fit on one.
  blocks_per_sm bigint,
  -- Blocks per cluster. 1 if left out or NULL.
  cluster_size bigint default null
);

-- What keeps one more block off the SM: `warps`, `blocks`, `registers`, `shared_memory`, `barriers`, `clusters`,
-- `tensor_memory` or `launch_limits`. In a tie, the first of these.
-- example: select occupancy_limiter('sm_120', 168, 256)
create function occupancy_limiter(like occupancy);

-- The whole calculation as a struct: `occupancy_pct`, `limiter`, `limiters` (all that tie, as in
-- `registers+warps`), `blocks_per_sm`; the blocks that each resource alone allows, or NULL if it sets no limit
-- (`by_warps`, `by_blocks`, `by_registers`, `by_shared_memory`, `by_barriers`, `by_clusters`, `by_tensor_memory`);
-- what a block is allocated (`warps_per_block`, `regs_per_block`, `smem_per_block`); and the carve-out in effect
-- (`smem_per_sm`).
-- example: select occupancy_details('sm_90', 96, 128)['by_registers']
create function occupancy_details(like occupancy);

-- The threads of a block, or the blocks of a grid, with this shape.
-- example: select shape_count('32,8')
create function shape_count(
  -- As in `kernels.block_shape`.
  shape text
);

-- The most threads that a block can have at this register count.
-- example: select max_block_size('sm_90', 168)
create function max_block_size(
  -- An architecture (`sm_90a`, `9.0`) or a product (`H100`). One that is missing from `archs` gives NULL.
  arch text,
  -- Registers per thread.
  regs bigint
);

-- The smallest changes to registers alone, or shared memory alone, that gain or lose a block: a list of up to four
-- structs, the nearest in proportion first. Each has `kind` (`gain`, `loss`), `resource` (`registers`,
-- `shared_memory`), the first value past the edge (`at`), the way there (`delta`), the `blocks_per_sm` and
-- `occupancy_pct` (to one decimal) there, and a `summary` for people.
-- example: select unnest(occupancy_cliffs('sm_90', 72, 256, 16384))
create function occupancy_cliffs(like occupancy);

-- The first of `occupancy_cliffs`, or NULL if there is none.
-- example: select nearest_cliff('sm_120', 168, 256)['summary']
create function nearest_cliff(like occupancy);

-- Whether a global access counts in `kernels.uncoalesced`.
-- example: select is_uncoalesced(32, 4)
create function is_uncoalesced(
  -- As in `accesses`.
  per_request double,
  -- Likewise.
  ideal double
);

-- How often code is taken to run where nothing has counted it: 8 times for each loop around it.
-- example: select loop_weight(2)
create function loop_weight(
  -- As in `instructions`. NULL counts as 0.
  loop_depth bigint
);

-- Roughly for how many cycles one instruction of a warp keeps its unit busy. A global access takes 4 for each
-- byte of a thread, a shared one 1 and a local one 2; a matrix product takes 1 for 16 `flops`; TMA takes 64,
-- a barrier 16, a special function 8, and FP64 4 or 64 by the GPU. All else takes 1.
-- example: select unit_cycles('global_load', 16, null, 90)
create function unit_cycles(
  -- As in `instruction_counts`.
  category text,
  -- Likewise.
  width bigint,
  -- Likewise.
  flops bigint,
  -- Likewise.
  sm bigint
);

-- How a GPU can use an image: `native`, `jit` (the driver compiles it), `not_guaranteed` (machine code that
-- crosses to or from a Tegra GPU) or `missing` (not at all).
-- example: select load_rule('sm_100f', 'B300')
create function load_rule(
  -- An image's target: `sm_90a`, `compute_80`, `lto_90`.
  image_arch text,
  -- An architecture in `archs` (`sm_103`, `12.1`) or a product (`H100`, or as `nvidia-smi` names it).
  device text
);

-- The oldest driver branch (580 for 580.65.06) that can read an image, going by its PTX version, or a cubin's
-- toolkit, and its compression. A lower bound for versions newer than cuxray; NULL if nothing known sets one.
-- example: select min_driver('compute_80', ptx_version => '8.7')
create function min_driver(
  -- An image's target: `sm_90a`, `compute_80`, `lto_90`.
  image_arch text,
  -- As in `images`: `8.7`.
  ptx_version text default null,
  -- As in `images`: `12.8`.
  toolkit text default null,
  -- As in `images`: `zstd`.
  compression text default null
);

-- A driver's branch, to compare with `min_driver`: 615 for Windows' 616.56. For Jetson's 540, the branch that
-- reads as much.
-- example: select driver_branch('580.65.06')
create function driver_branch(
  -- Either version that `nvidia-smi` prints: the driver's (`580.65.06`, `580`) or CUDA's (`13.0`).
  version text
);

-- The oldest driver branch that knows a GPU. NULL for one from before CUDA 11.
-- example: select first_driver('RTX 5090')
create function first_driver(
  -- An architecture in `archs` (`sm_103`, `12.1`) or a product (`H100`, or as `nvidia-smi` names it).
  device text
);

-- The last driver branch that supports a GPU. NULL if NVIDIA has not dropped it.
-- example: select last_driver('V100')
create function last_driver(
  -- An architecture in `archs` (`sm_103`, `12.1`) or a product (`H100`, or as `nvidia-smi` names it).
  device text
);

-- A GPU's architecture, as `archs` names it.
-- example: select device_arch('RTX 4090')
create function device_arch(
  -- An architecture in `archs` (`sm_103`, `12.1`) or a product (`H100`, or as `nvidia-smi` names it).
  device text
);

-- The `device_arch` of several GPUs, as a list.
-- example: select device_archs('H100,12.1')
create function device_archs(
  -- Devices, separated by commas. `all` is each architecture from sm_70 on.
  devices text
);

-- The `device_name` of several GPUs, as a list.
-- example: select device_names('h100,12.1')
create function device_names(
  -- Devices, separated by commas. `all` is each architecture from sm_70 on.
  devices text
);

-- A GPU's name as `gpus` spells it, or its architecture if it is not there.
-- example: select device_name('NVIDIA H100 80GB HBM3')
create function device_name(
  -- An architecture in `archs` (`sm_103`, `12.1`) or a product (`H100`, or as `nvidia-smi` names it).
  device text
);

-- The C++ name behind a symbol. Any other text comes back unchanged.
-- example: select demangle('_Z5scalePfi')
create function demangle(
  -- A mangled name.
  name text
);

-- A demangled name as in the `template` column: template arguments folded to `<…>`, and no parameters.
-- example: select name_template('void scale<float, 4>(float*)')
create function name_template(
  -- A demangled name.
  name text
);

-- A demangled name without its return type and parameters. Template arguments stay.
-- example: select name_without_params('void scale<float, 4>(float*)')
create function name_without_params(
  -- A demangled name.
  name text
);

-- A name as any profiler spells it, reduced to what they all agree on: no namespaces, casts or return type.
-- example: select name_outline('void a::scale<(bool)1>(const T1 *)')
create function name_outline(
  -- A mangled or demangled name.
  name text
);

-- Whether a kernel has a name of the kind that PyTorch's Inductor gives to those it generates.
-- example: select is_inductor('triton_poi_fused_add_0')
create function is_inductor(
  -- A kernel's name.
  name text
);

-- A target's number, as in the `sm` column. NULL for any other text.
-- example: select arch_sm('sm_90a')
create function arch_sm(
  -- A target.
  arch text
);

-- A bar of block characters for a chart in a table, to an eighth of a character.
-- example: select bar(37.5, 20)
create function bar(
  -- How much of the width to fill, from 0 to 100.
  percent number,
  -- The characters of a full bar, up to 200. 20 if left out.
  width bigint default null
);

-- A file's name without its folders, version numbers and Python build tags, so that it matches between releases.
-- example: select file_key('dist/libk.so.1.2')
create function file_key(
  -- A path, which may reach into an archive.
  path text
);

-- The quotient of two integers, rounded up, as for the blocks of a grid. NULL if the divisor is 0.
-- example: select cdiv(5000, 128)
create function cdiv(
  -- The whole.
  whole bigint,
  -- The size of a part.
  part bigint
);

-- Which of some regexes is the first to match a function's name or symbol, from 1; 0 if none does.
-- example: select first_match('["^gemm", "norm"]', 'rms_norm(float*)', '_Z8rms_normPf')
create function first_match(
  -- A JSON list of regexes.
  patterns text,
  -- The demangled name.
  name text,
  -- The symbol.
  mangled text
);

-- A 64-bit hash (XXH3). Grouping by it is several times faster than by a long name.
-- example: select text_hash('void scale<float, 4>(float*)')
create function text_hash(
  -- Any text.
  text text
);

-- As `text_hash`, of a symbol without the marks of its translation unit. It groups as `name` does, with no
-- demangling.
-- example: select name_hash('_Z5scalePfi')
create function name_hash(
  -- A mangled name.
  mangled text
);

-- A time as text for people to read.
-- example: select nanoseconds(1250000)
create function nanoseconds(
  -- A number of nanoseconds.
  n number
);

-- A size as text for people to read, in binary units.
-- example: select bytes(1572864)
create function bytes(
  -- A number of bytes.
  n number
);
