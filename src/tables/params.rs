//! The `params` table.

use super::{Of, Rows, Table};
use crate::cubin::{self, Param};
use crate::ingest::OpenFunction;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 2 << 10,
    rows: &Rows::<OpenFunction, Param> {
        rows: |f| {
            f.sass().map_or_else(Vec::new, |(cubin, info)| {
                cubin::params(cubin.attributes(info))
            })
        },
        columns: &[
            ("ordinal", |_, param| param.ordinal.into()),
            ("byte_offset", |_, param| param.byte_offset.into()),
            ("size", |_, param| param.size.into()),
        ],
    },
};
