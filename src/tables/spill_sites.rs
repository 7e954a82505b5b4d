//! The `spill_sites` table.

use super::{Rows, Table};
use crate::cubin::SpillSite;
use crate::ingest::OpenFunction;

pub(super) static TABLE: Table = Table::Functions {
    of: OpenFunction::is_final_sass,
    bytes_per_row: 1 << 10,
    rows: &Rows::<OpenFunction, SpillSite> {
        rows: |f| {
            f.spills()
                .map_or_else(Vec::new, |spills| spills.sites.clone())
        },
        columns: &[
            ("pc", |_, site| site.pc.into()),
            ("direction", |_, site| {
                if site.is_store { "store" } else { "load" }.into()
            }),
            ("space", |_, site| {
                if site.is_shared { "shared" } else { "local" }.into()
            }),
            ("bytes", |_, site| site.bytes.into()),
            ("spill_exact", |f, _| {
                f.spills().map(|spills| spills.is_exact).into()
            }),
        ],
    },
};
