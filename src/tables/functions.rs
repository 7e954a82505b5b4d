//! The `functions` table.

use super::{Of, Rows, Table, stub};
use crate::fingerprint::Sameness;
use crate::ingest::OpenFunction;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::All,
    bytes_per_row: 16 << 10,
    rows: &Rows::<OpenFunction, ()> {
        rows: |_| vec![()],
        columns: &[
            ("stub", |f, _| stub::is_stub(f)),
            ("stub_kind", |f, _| stub::kind(f)),
            ("is_twin", |f, _| f.is_twin().into()),
            ("binding", |f, _| {
                f.sass()
                    .and_then(|(cubin, info)| cubin.elf.symbols[info.symbol].binding())
                    .into()
            }),
            ("translation_unit", |f, _| {
                struct Unit(Option<String>);
                let unit = (f.image.memo).get_or_compute(|| Unit(f.image.translation_unit()));
                unit.0.as_ref().into()
            }),
            ("code_hash", |f, _| super::kernels::hash(f, Sameness::Exact)),
            ("frame", |f, _| f.info().and_then(|info| info.frame).into()),
        ],
    },
};
