//! The `files` table.

use std::sync::Arc;

use super::{Rows, Table};
use crate::ingest::{File, Reader};

pub(super) static TABLE: Table = Table::Inputs(&Rows::<Arc<Reader>, Arc<File>> {
    rows: |inputs| inputs.files.clone(),
    columns: columns! { |inputs, file|
        file_id: file.id,
        artifact_id: file.artifact_id,
        parent_id: file.parent_id,
        path: file.path.as_str(),
        kind: file.kind.name(),
        file_size: file.size,
        host_file_size: file.size.saturating_sub(file.device_size),
        device_file_size: file.device_size,
        stored_size: file.stored_size,
        sha256: inputs.sha256(file),
        num_warps: file.sidecar.map(|sidecar| sidecar.num_warps),
        num_stages: file.sidecar.and_then(|sidecar| sidecar.num_stages),
        layer: file.layer.as_ref().map(|layer| layer.number),
        container_path: file.layer.as_ref().map(|layer| layer.container.as_str()),
        layer_digest: file.layer.as_ref().and_then(|layer| layer.digest.as_deref()),
        layer_command: file.layer.as_ref().and_then(|layer| layer.command.as_deref()),
        platform: file.layer.as_ref().and_then(|layer| layer.platform.as_deref()),
        hidden_by: file.hidden_by,
    },
});
