-- One row per input, file in a folder, or archive member. An archive and its members all have rows,
-- so add up sizes `where parent_id is null`.
--
-- none: num_warps, num_stages, layer, layer_digest, layer_command, platform, hidden_by, container_path
create table files (
  -- Counts from 1, in the order of the inputs.
  file_id bigint primary key,
  -- The input that it is part of.
  artifact_id bigint not null references artifacts,
  -- The archive that holds it.
  parent_id bigint references files,
  -- The path as given, reaching into archives as `x.whl!pkg/_C.so`.
  path text not null,
  -- What its content is: `cubin`, `fatbin`, `ptx`, `sass`, `elf`, `pe`, `coff`, `archive`, `zip`, `tar`, `cpio`, `deb`,
  -- `rpm`, `compressed` for one compressed file, `container` for a container image, `cache` for an entry of a JIT
  -- cache, `profile`, `source` or `other`.
  kind text not null,
  -- Its bytes; for a member, once unpacked.
  file_size bigint not null check (file_size = host_file_size + device_file_size),
  -- The bytes that are not device code.
  host_file_size bigint not null check (host_file_size >= 0),
  -- The bytes of its fatbins and bare images. For an archive, the stored bytes that hold those of its members.
  device_file_size bigint not null,
  -- The bytes that it takes in its archive: fewer than `file_size` if compressed, 0 in a thin archive.
  stored_size bigint not null,
  -- SHA-256 of its content, in hex.
  sha256 text,
  -- Warps per block, from the JSON file that Triton writes beside a cubin.
  num_warps bigint,
  -- Stages of the software pipeline, from that file.
  num_stages bigint,
  -- In a container image, the layer that brought it. The base is 1.
  layer bigint,
  -- That layer's digest, as `docker inspect` lists it.
  layer_digest text,
  -- The build step that made that layer, if the image records it.
  layer_command text,
  -- The platform of that image, such as `linux/amd64`.
  platform text,
  -- The later layer that deletes or replaces it. No container sees such a file, so it has no rows in `images`.
  hidden_by bigint,
  -- The container image that it is in, as its path starts: `saved.tar`, or `saved.tar!app:1.2` if that holds several.
  container_path text
);
