-- Code that exists only as PTX or in an opaque form, in files that differ. It cannot be compared.
--
-- kind: diff
with
all_images as (
  select side, image_id, file_id, path, arch, kind, host_section,
    bool_or(kind in ('cubin', 'sass')) over (partition by side, fatbin_id) as is_compiled,
    bool_or(kind in ('cubin', 'sass')) over (partition by side, file_id) as is_linked
  from (select 'old' as side, * from old.images union all select 'new' as side, * from new.images)
),
bare as (select * from all_images where not is_compiled),
contents as (
  select 'old' as side, file_id, sha256 from old.files where file_id in (select file_id from bare where side = 'old')
  union all
  select 'new' as side, file_id, sha256 from new.files where file_id in (select file_id from bare where side = 'new')
),
differing as (
  select b.* from bare b
  join (select * from contents qualify min(side) over (partition by sha256) = max(side) over (partition by sha256)) c
    on c.side = b.side and c.file_id = b.file_id
),
entries as (
  select 'old' as side, path, arch, name, match_key from old.functions
  where is_kernel and image_id in (select image_id from differing where side = 'old')
  union all
  select 'new' as side, path, arch, name, match_key from new.functions
  where is_kernel and image_id in (select image_id from differing where side = 'new')
)
select path, arch, name from entries e
where not exists (select 1 from diff_kernels k where k.side = e.side and k.match_key = e.match_key)
union
select path, arch, null from differing
where kind <> 'ptx' and not (is_linked and coalesce(host_section, '') like '__nv_rel%')
order by path, arch, name;
