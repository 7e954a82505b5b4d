-- One row per fatbin and architecture in `archs`: the image that the driver picks, machine code before
-- PTX and the newest target first. Exports store it, so that other engines need no load rule.
--
-- ignores: arch, device
-- export: stored
create table image_loads (
  -- The fatbin.
  fatbin_id bigint not null,
  -- The GPU's architecture, such as `sm_103`.
  device text not null,
  -- The result of `load_rule`: `native`, `jit`, `not_guaranteed`, or `missing` if no image fits. `unknown` if
  -- none does but one that cannot be judged, such as Tile IR.
  rule text not null check (rule in ('native', 'jit', 'not_guaranteed', 'missing', 'unknown')),
  -- The image that is picked; where none fits, the newest.
  image_id bigint not null references images,
  -- That image's target, or its kind if it names none.
  image_arch text not null
) as
with offers as (
  select fatbin_id, archs.arch as device, image_id, coalesce(images.arch, kind) as image_arch, images.sm,
         coalesce(case when kind in ('cubin', 'ptx', 'lto_ir') then load_rule(images.arch, archs.arch) end, 'unknown') as rule
  from images cross join archs
  -- Triton loads its cubin, and keeps the PTX beside it only to be read.
  where assembled_with is null
    and not exists (
      select 1 from files cubin
      where cubin.num_warps is not null
        and regexp_replace(cubin.path, 'cubin$', 'ptx') = images.path and images.kind = 'ptx')
)
select * from offers
qualify row_number() over (
  partition by device, fatbin_id
  order by array_position(['native', 'jit', 'not_guaranteed', 'unknown', 'missing'], rule),
           sm desc, image_arch like '%a' desc, image_arch like '%f' desc, image_id) = 1;
