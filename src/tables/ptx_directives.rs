//! The `ptx_directives` table.

use super::{Of, Rows, Table};
use crate::ingest::OpenFunction;
use crate::ptx::Directive;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Ptx,
    bytes_per_row: 2 << 10,
    rows: &Rows::<OpenFunction, (usize, Directive)> {
        rows: |f| {
            let directives =
                (f.ptx().zip(f.image.ptx())).map(|(function, (text, _))| function.directives(text));
            directives.into_iter().flatten().enumerate().collect()
        },
        columns: &[
            ("ordinal", |_, (ordinal, _)| (*ordinal).into()),
            ("directive", |_, (_, directive)| (&directive.name).into()),
            ("value", |_, (_, directive)| (&directive.value).into()),
        ],
    },
};
