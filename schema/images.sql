-- One row per cubin, PTX module or opaque entry. A cubin may hold no function, so an image for a
-- target does not show that the target is supported.
--
-- none: relocatable, host_section, toolkit, ptx_version, virtual_arch, compiler_options, assembled_with, translation_unit
-- none: linked, kernel_count, has_line_info, global_size, elf_flags, elf_os_abi, elf_abi_version
-- unknown: toolkit, virtual_arch, compiler_options, translation_unit by case when kind = 'cubin' then 'the cubin does not record it' end
-- read_by_views: image_id, file_id, fatbin_id, path, kind, arch, sm, linked, kernel_count, concatenated
-- read_by_views: compression, host_section, toolkit, ptx_version, assembled_with
create table images (
  -- Counts from 1, in the order of the files.
  image_id bigint primary key,
  -- The file.
  file_id bigint not null references files,
  -- The input that it is part of.
  artifact_id bigint not null references artifacts,
  -- Shared by the images of one fatbin, among which the driver picks one.
  fatbin_id bigint not null,
  -- The file, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- `cubin`, `ptx`, `sass` for a listing, or one of the opaque `lto_ir`, `tile_ir` and `unknown`.
  kind text not null check (kind in ('cubin', 'ptx', 'sass', 'lto_ir', 'tile_ir', 'unknown')),
  -- The target: `sm_90a`, `sm_100f`, `compute_80`, `lto_90`.
  arch text,
  -- The target's number: 90 for `sm_90a`.
  sm bigint,
  -- Whether it is an input of the device linker (`-rdc`).
  relocatable boolean,
  -- Whether a cubin's notes name the device linker. They do not after `-dlto`, and NULL where it has none.
  linked boolean,
  -- How many kernels a cubin holds.
  kernel_count bigint,
  -- Whether it shares one compressed entry with other images (`nvcc --concat`). NULL only in an export
  -- from before this column.
  concatenated boolean,
  -- `none`, `lz4`, `zstd` or `zlib`.
  compression text not null check (compression in ('none', 'lz4', 'zstd', 'zlib')),
  -- Bytes once unpacked.
  size bigint not null,
  -- Bytes in the file, its entry's header included. A fatbin's own 16 bytes belong to no image.
  file_size bigint not null,
  -- Where its entry starts in the file.
  file_offset bigint not null,
  -- The section of the host binary that holds it.
  host_section text,
  -- The CUDA release that built a cubin, such as `12.8`.
  toolkit text,
  -- The ISA version of PTX, such as `8.7`.
  ptx_version text,
  -- The PTX target that a cubin was compiled from, such as `compute_80`.
  virtual_arch text,
  -- The options of ptxas, or of NVVM for LTO-IR, where they are recorded.
  compiler_options text,
  -- The options that cuxray gave ptxas to make this cubin from a PTX file. Such an image takes none of
  -- the file's bytes. NULL for all others.
  assembled_with text,
  -- The source or object file, inferred from line information, internal symbols or the member's name.
  translation_unit text,
  -- Whether a cubin has line tables (`-lineinfo` or `-G`).
  has_line_info boolean,
  -- Bytes of a cubin's `__device__` variables.
  global_size bigint,
  -- SHA-256 of the unpacked image, in hex. NULL if it is opaque.
  sha256 text,
  -- A cubin's `e_flags`.
  elf_flags bigint,
  -- A cubin's `EI_OSABI`.
  elf_os_abi bigint,
  -- A cubin's `EI_ABIVERSION`: 7 or 8.
  elf_abi_version bigint,
  -- Bytes that it takes on disk: in a wheel or package, what its `file_size` bytes cost once compressed.
  stored_size bigint
);
