-- One row per `--label` of an exported artifact. Binaries have none. An artifact that was exported with `--arch` has
-- the label `cuxray.arch`.
--
-- export: always
create table labels (
  -- The artifact.
  artifact_id bigint not null references artifacts,
  -- The label's key, such as `package` or `build`.
  label text not null,
  -- Its value.
  label_value text not null
);
