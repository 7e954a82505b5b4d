//! The `artifacts` and `labels` tables.

use std::sync::Arc;

use super::{Cell, Rows, Table};
use crate::ingest::{File, Inputs};

pub(super) static TABLE: Table = Table::Inputs(&Rows::<Arc<Inputs>, usize> {
    rows: |inputs| (0..inputs.artifacts.len()).collect(),
    columns: &[
        ("artifact_id", |inputs, &index| {
            inputs.artifacts[index].id.into()
        }),
        ("path", |inputs, &index| {
            inputs.artifacts[index].path.to_string_lossy().into()
        }),
        ("sha256", |inputs, &index| {
            inputs.artifacts[index].sha256().into()
        }),
        ("file_size", |inputs, &index| {
            total(inputs, index, |file| file.size)
        }),
        ("device_file_size", |inputs, &index| {
            total(inputs, index, |file| file.device_size)
        }),
    ],
});

/// Only an export gives labels.
pub(super) static LABELS: Table = Table::Inputs(&Rows::<Arc<Inputs>, ()> {
    rows: |_| Vec::new(),
    columns: &[
        ("artifact_id", |_, _| Cell::Null),
        ("label", |_, _| Cell::Null),
        ("label_value", |_, _| Cell::Null),
    ],
});

fn total(inputs: &Inputs, index: usize, size: fn(&File) -> u64) -> Cell<'static> {
    let id = inputs.artifacts[index].id;
    let onward = &inputs.files[inputs.files.partition_point(|file| file.artifact_id < id)..];
    let files = onward.iter().take_while(|file| file.artifact_id == id);
    files
        .filter(|file| file.parent_id.is_none())
        .map(|file| size(file))
        .sum::<u64>()
        .into()
}
