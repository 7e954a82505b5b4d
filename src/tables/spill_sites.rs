//! The `spill_sites` table.

use super::{Of, Rows, Table, source};
use crate::cubin::SpillSite;
use crate::ingest::OpenFunction;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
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
            ("loop_depth", |f, site| source::loop_depth(f, site)),
            ("source_file", |f, site| source::source_file(f, site)),
            ("line", |f, site| source::line(f, site)),
            ("inner_file", |f, site| source::inner_file(f, site)),
            ("inner_line", |f, site| source::inner_line(f, site)),
            ("kernel_line", |f, site| source::kernel_line(f, site)),
        ],
    },
};
