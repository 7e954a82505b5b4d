//! The `ptx_directives` table.

use super::{Of, Rows, Table};
use crate::ingest::OpenFunction;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Ptx,
    bytes_per_row: 2 << 10,
    rows: &Rows::<OpenFunction, usize> {
        rows: |f| (0..f.ptx_directives().map_or(0, <[_]>::len)).collect(),
        columns: &[
            ("ordinal", |_, &at| at.into()),
            ("directive", |f, &at| {
                f.ptx_directives().map(|all| &all[at].name).into()
            }),
            ("value", |f, &at| {
                f.ptx_directives().map(|all| &all[at].value).into()
            }),
        ],
    },
};
