//! The `files` table.

use std::sync::Arc;

use super::{Rows, Table};
use crate::ingest::{File, Inputs};

pub(super) static TABLE: Table = Table::Inputs(&Rows::<Arc<Inputs>, Arc<File>> {
    rows: |inputs| inputs.files.clone(),
    columns: &[
        ("file_id", |_, file| file.id.into()),
        ("artifact_id", |_, file| file.artifact_id.into()),
        ("parent_id", |_, file| file.parent_id.into()),
        ("path", |_, file| file.path.as_str().into()),
        ("kind", |_, file| file.kind.name().into()),
        ("file_size", |_, file| file.size.into()),
        ("host_file_size", |_, file| {
            file.size.saturating_sub(file.device_size).into()
        }),
        ("device_file_size", |_, file| file.device_size.into()),
        ("stored_size", |_, file| file.stored_size.into()),
        ("sha256", |inputs, file| inputs.sha256(file).into()),
        ("num_warps", |_, file| {
            file.sidecar.map(|sidecar| sidecar.num_warps).into()
        }),
        ("num_stages", |_, file| {
            file.sidecar.and_then(|sidecar| sidecar.num_stages).into()
        }),
    ],
});
