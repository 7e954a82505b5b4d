-- One row per fatbin and architecture in `archs`: the image that the driver picks, machine code before
-- PTX and the newest target first. Exports store it, so that other engines need no load rule.
create table image_loads (
  -- The fatbin.
  fatbin_id bigint not null,
  -- The GPU's architecture, such as `sm_103`.
  device text not null,
  -- The result of `load_rule`: `native`, `jit`, `not_guaranteed`, or `missing` if no image fits.
  rule text not null,
  -- The image that is picked; where none fits, the newest.
  image_id bigint not null references images,
  -- That image's target.
  image_arch text not null
) as
with offers as (
  select fatbin_id, archs.arch as device, load_rule(images.arch, archs.arch) as rule,
         image_id, images.arch as image_arch, images.sm
  from images cross join archs
  where kind in ('cubin', 'ptx') and images.arch is not null and assembled_with is null
)
select * from offers
qualify row_number() over (
  partition by device, fatbin_id
  order by array_position(['native', 'jit', 'not_guaranteed', 'missing'], rule),
           sm desc, image_arch like '%a' desc, image_arch like '%f' desc, image_id) = 1;
