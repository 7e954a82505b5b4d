-- One row per kernel of a file and architecture in `archs`: what happens when that GPU launches it.
-- Filter on `device`. The driver picks one image of each fatbin, machine code before PTX and the
-- newest target first; a kernel that several fatbins of a file hold gets the best of their outcomes.
create table loads (
  -- The file.
  file_id bigint not null references files,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- The demangled name.
  name text not null,
  -- The symbol.
  mangled text not null,
  -- The GPU's architecture, such as `sm_103`. For a product, write `device = device_arch('H100')`.
  device text not null,
  -- `native`, `jit` (the driver compiles PTX), `not_guaranteed` (machine code that crosses to or from
  -- a Tegra GPU), `stub` (it loads, but does no work) or `missing`.
  status text not null,
  -- Why, in words.
  reason text not null,
  -- The target of the image that the kernel comes from. NULL if it is missing.
  image_arch text,
  -- The oldest driver branch that can read that image. NULL if nothing known sets one.
  min_driver bigint,
  -- What asks for that driver: `PTX 8.7`, `CUDA 13.0` or `zstd compression`.
  min_driver_cause text
) as
with picks as (
  select l.fatbin_id, l.device, l.rule, l.image_arch as arch, kind,
         min_driver(l.image_arch, ptx_version, toolkit, compression) as min_driver,
         case when min_driver(l.image_arch, compression => compression)
                   > coalesce(min_driver(l.image_arch, ptx_version, toolkit), 0) then compression || ' compression'
              else coalesce('PTX ' || ptx_version, 'CUDA ' || toolkit) end as min_driver_cause
  from images join image_loads l on l.image_id = images.image_id
),
targets as (
  select fatbin_id, string_agg(arch, ', ' order by kind, sm, arch) as built_for
  from (select distinct fatbin_id, kind, sm, arch from images where assembled_with is null)
  group by fatbin_id
),
outcomes as (
  select f.file_id, f.path, f.name, f.mangled, f.stub_kind, built_for,
         p.device, p.arch, p.kind, p.rule, p.min_driver, p.min_driver_cause,
         case when p.rule = 'missing' or p.arch <> f.arch then 'missing'
              -- CUB keeps this one on purpose, to learn which image was loaded.
              when f.stub and f.mangled not like '%cub%EmptyKernel%' then 'stub'
              else p.rule end as status
  from picks p
  join targets t on t.fatbin_id = p.fatbin_id
  join functions f on f.fatbin_id = p.fatbin_id
  where f.is_kernel
)
select file_id, path, name, mangled, device, status,
       case status
         when 'native' then 'runs the ' || arch || ' cubin'
         when 'jit' then 'the driver compiles the ' || arch || ' PTX'
         when 'not_guaranteed' then 'the ' || arch || ' cubin crosses to or from Tegra'
         when 'stub' then case stub_kind when 'empty' then 'empty' when 'trap' then 'a trap'
                                         when 'assert' then 'a failed assert' else 'only a printf' end
                          || ' in the ' || arch || case kind when 'ptx' then ' PTX' else ' cubin' end
         else case rule when 'missing' then 'built only for ' || built_for
                        else 'the driver picks ' || arch || ', which lacks it' end
       end as reason,
       case when status <> 'missing' then arch end as image_arch,
       case when status <> 'missing' then min_driver end as min_driver,
       case when status <> 'missing' and min_driver is not null then min_driver_cause end as min_driver_cause
from outcomes
qualify row_number() over (
  partition by device, path, file_id, mangled
  order by array_position(['native', 'jit', 'not_guaranteed', 'stub', 'missing'], status), arch, built_for) = 1;
