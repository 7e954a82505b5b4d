//! The `notes` table.

use std::sync::Arc;

use super::images::virtual_arch;
use super::{Rows, Table};
use crate::cubin::Note;
use crate::ingest::OpenImage;

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, Note> {
    rows: |image| {
        image
            .header()
            .map_or_else(Vec::new, |header| header.notes.clone())
    },
    columns: &[
        ("kind", |_, note| note.kind.into()),
        ("note_version", |_, note| note.version.into()),
        ("virtual_arch", |_, note| virtual_arch(note.virtual_sm)),
        ("toolkit", |_, note| {
            note.toolkit.map(|version| version.to_string()).into()
        }),
        ("tool", |_, note| note.tool.as_ref().into()),
        ("version", |_, note| note.tool_version.as_ref().into()),
        ("branch", |_, note| note.branch.as_ref().into()),
        ("options", |_, note| note.options.as_ref().into()),
        ("object_name", |_, note| note.object_name.as_ref().into()),
    ],
});
