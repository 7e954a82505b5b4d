-- One row per kernel of a file and architecture in `archs`: what happens when that GPU launches it.
-- Filter on `device`. The driver picks one image of each fatbin, machine code before PTX and the
-- newest target first; a kernel that several fatbins of a file hold gets the worst of their outcomes,
-- unless the device linker merged them or the program chooses among them.
--
-- ignores: arch, device
-- scans: shared
-- none: image_arch, min_driver, min_driver_cause
-- estimate: status, image_arch, min_driver by case when status = 'unknown' then reason end
create table loads (
  -- The file.
  file_id bigint not null references files,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The demangled name. The kernels of a fatbin that does not name them share a row, such as `(lto_ir)`.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- The GPU's architecture, such as `sm_103`. For a product, write `device = device_arch('H100')`.
  device text not null,
  -- `native`, `jit` (the driver compiles PTX), `not_guaranteed` (machine code that crosses to or from
  -- a Tegra GPU), `unknown` (the image cannot be judged), `stub` (it loads, but does no work),
  -- `cannot_launch` (it loads, but the GPU refuses the assumed launch) or `missing`.
  status text not null check (status in ('native', 'jit', 'not_guaranteed', 'unknown', 'stub', 'cannot_launch', 'missing')),
  -- Why, in words.
  reason text not null,
  -- The target of the image that the kernel comes from. NULL if it is missing.
  image_arch text,
  -- The oldest driver branch that can run it there. NULL if nothing known sets one.
  min_driver bigint,
  -- What asks for that driver: `PTX 8.7`, `CUDA 13.0`, `zstd compression`, `nvcc --concat` or `this GPU`.
  min_driver_cause text,
  -- Kernels of a file that have the same one are held by the same images in the same way, and fare alike on every GPU.
  group_id bigint not null
) as
with needs as (
  select l.image_id, l.fatbin_id, file_id, path, l.device, l.image_arch as arch, kind, linked, kernel_count,
         array_position(['native', 'jit', 'not_guaranteed', 'unknown', 'stub', 'cannot_launch', 'missing'], l.rule) as own_rank,
         -- Windows cuts a section's name to eight bytes.
         coalesce(starts_with(host_section, '__nv_rel'), false) as is_input,
         coalesce(left(host_section, 8) not in ('.nv_fatb', '__nv_rel'), false) as is_data,
         min_driver(images.arch, ptx_version, toolkit) as for_code,
         min_driver(images.arch, compression => compression) as for_compression,
         case when concatenated then driver_branch('13.5') end as for_group,
         first_driver(l.device) as for_gpu,
         coalesce('PTX ' || ptx_version, 'CUDA ' || toolkit) as version, compression
  from images join image_loads l on l.image_id = images.image_id
),
-- `need` is a driver of three digits and then its cause, so that `max` keeps the two together.
own_picks as (
  select *, case greatest(for_code, for_compression, for_group, for_gpu)
              when for_code then for_code || version
              when for_compression then for_compression || compression || ' compression'
              when for_group then for_group || 'nvcc --concat'
              when for_gpu then for_gpu || 'this GPU' end as own_need
  from needs
),
-- Where the device linker's output does not fit, the driver links its inputs anew, and needs every one.
picks as (
  select image_id, fatbin_id, file_id, path, device, arch, kind, own_rank, is_input, is_data, linked,
         case when is_input then max(case when is_input then own_rank end) over same_file else own_rank end as rank,
         case when is_input then max(case when is_input then own_need end) over same_file else own_need end as need,
         -- A linker that could not use its LTO-IR leaves a cubin with no kernel.
         is_input and bool_or(not is_input and coalesce(kernel_count, 1) > 0) over same_file
           and not bool_or(coalesce(linked and kernel_count = 0, false)) over same_file as is_compiled
  from own_picks
  window same_file as (partition by device, path, file_id)
),
targets as (
  select fatbin_id, file_id, string_agg(arch, ', ' order by kind, sm, arch) as built_for,
         case when bool_and(kind in ('lto_ir', 'tile_ir', 'unknown')) then '(' || max(kind) || ')' end as opaque
  from (select distinct fatbin_id, file_id, kind, sm, arch from images where assembled_with is null)
  group by fatbin_id, file_id
),
refusals as (
  select function_id, string_agg(concat(chr(10), device, ' ', refusal), '' order by device) as refusals
  from (
    select function_id, archs.arch as device,
           launch_error(archs.arch, coalesce(regs, 0), coalesce(threads, 1), coalesce(smem, 0) + coalesce(smem_dynamic, 0),
                        coalesce(barriers, 0), null, launch_limits, block_shape, grid_shape) as refusal
    from kernels join archs on archs.sm / 10 = kernels.sm / 10
    union all
    -- What PTX will need is not known, so only what is certain to be refused counts.
    select function_id, archs.arch as device,
           launch_error(archs.arch, 0, shape_count(coalesce(block_shape, '1')), coalesce(smem_dynamic, 0), 0, null,
                        launch_limits, block_shape, grid_shape) as refusal
    from functions join archs on archs.sm >= functions.sm
    where is_kernel and functions.arch like 'compute%' and coalesce(block_shape, grid_shape, smem_dynamic::text) is not null)
  where refusal is not null
  group by function_id
),
-- What an image has of a kernel: its target, what kind of stub it is, and its refusals.
records as (
  select fatbin_id, name, mangled, concat(chr(30), arch, chr(31),
           -- CUB keeps this one on purpose, to learn which image was loaded.
           case when stub_kind is not null and mangled not like '%cub%EmptyKernel%' then stub_kind end, chr(31), refusals) as record
  from functions left join refusals on refusals.function_id = functions.function_id
  where is_kernel
),
-- The records come in any order, on which a sum does not depend.
held as (
  select fatbin_id, text_hash(mangled) as symbol, min(name) as name, min(mangled) as mangled, false as is_opaque,
         string_agg(record, '') as holding, sum(text_hash(record) >> 16) as digest
  from records
  group by 1, 2
  union all
  select fatbin_id, text_hash(opaque) as symbol, opaque as name, opaque as mangled, true as is_opaque, opaque as holding, 0 as digest
  from targets
  where opaque is not null
),
grouped as (
  select *, bit_xor(holding_id) over (partition by file_id, symbol) as kernel
  from (select held.*, file_id, text_hash(concat(held.fatbin_id, ' ', digest)) as holding_id from held join targets on targets.fatbin_id = held.fatbin_id)
),
-- From here on a group stands for its kernels, of which there may be thousands.
offered as (
  select p.*, kernel, built_for, is_opaque,
         nullif(split_part(split_part(holding, concat(chr(30), arch, chr(31)), 2), chr(30), 1), '') as record
  from picks p
  join targets t on t.fatbin_id = p.fatbin_id
  join (select fatbin_id, kernel, is_opaque, min(holding) as holding from grouped group by 1, 2, 3) g on g.fatbin_id = p.fatbin_id
  where not (is_opaque and is_compiled)
),
copies as (
  select *, split_part(record, chr(31), 1) as stub_kind,
         nullif(split_part(split_part(record, concat(chr(10), device, ' '), 2), chr(10), 1), '') as refusal,
         -- The copy that is no input of the linker is its output, if it says so or is the only one.
         is_input or is_data or (bool_or(is_input) over same_kernel
           and (coalesce(linked, false) or sum(cast(not is_input as bigint)) over same_kernel = 1)) as is_alternative
  from offered
  window same_kernel as (partition by device, file_id, kernel, path)
),
ranked as (
  -- The numbers are places in the list of statuses.
  select *, case when rank in (4, 7) then rank when stub_kind is null then 7 when stub_kind <> '' then 5
                 when refusal is not null then 6 else rank end as outcome
  from copies
),
used as (
  select * from ranked
  qualify not is_alternative or 1 = row_number() over (
    partition by device, file_id, kernel, path, is_alternative
    order by rank, is_input, case when is_input then -cast(outcome as bigint) else outcome end, need nulls first, fatbin_id)
),
worst as (
  select *, array_element(['native', 'jit', 'not_guaranteed', 'unknown', 'stub', 'cannot_launch', 'missing'], cast(outcome as bigint)) as status,
         max(need) over same_kernel as greatest_need, min(outcome) over same_kernel < outcome as differs
  from used
  window same_kernel as (partition by device, file_id, kernel, path)
  qualify row_number() over (partition by device, file_id, kernel, path order by outcome desc, arch, built_for, fatbin_id) = 1
),
explained as (
  select file_id, path, kernel as group_id, device, status,
       case
         when status = 'stub'
           then case stub_kind when 'empty' then 'empty' when 'message' then 'only a printf'
                               when 'assert' then 'a failed assert' else 'a ' || stub_kind end
                || ' in the ' || arch || case kind when 'ptx' then ' PTX' else ' cubin' end
         when status = 'cannot_launch' then refusal
         when outcome <> rank then 'the driver picks ' || arch || ', which lacks it'
         when rank <> own_rank then 'the driver must link it with an object that is ' || status
         when status = 'native' then 'runs the ' || arch || ' cubin'
         when status = 'jit' then 'the driver compiles the ' || arch || ' PTX'
         when status = 'not_guaranteed' then 'the ' || arch || ' cubin crosses to or from Tegra'
         when status = 'unknown' then 'an image of kind ' || kind || ' does not show where it runs'
         else 'built only for ' || built_for || case when is_opaque then ', which needs a device link with -dlto' else '' end
       end || case when differs then ', in one of several units that hold it' else '' end as reason,
       case when status <> 'missing' then arch end as image_arch,
       case when status <> 'missing' then cast(left(greatest_need, 3) as bigint) end as min_driver,
       case when status <> 'missing' then substr(greatest_need, 4) end as min_driver_cause
  from worst
)
select explained.*, name, mangled
from explained
join (select kernel, min(name) as name, min(mangled) as mangled from grouped group by kernel, symbol) on kernel = group_id;
