//! The `variants` table.

use std::sync::Arc;

use super::{Rows, Table};
use crate::container::ImageKind;
use crate::ingest::OpenImage;

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, ()> {
    rows: |image| vec![(); usize::from(image.entry.kind == ImageKind::Cubin)],
    columns: columns! { |image, _|
        defines: image.defines().join(" "),
        max_regs: image.assembled.as_ref().and_then(|it| it.job.configuration.max_regs),
        error: image.assembled.as_ref().filter(|_| image.cubin().is_none()).and_then(|it| it.error()),
    },
});
