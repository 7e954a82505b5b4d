//! The `shared_layouts` table.

use super::source::{self, Located};
use super::{Cell, Of, Rows, Table, accesses};
use crate::analysis::access::{Change, Layout};
use crate::ingest::OpenFunction;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 16 << 10,
    rows: &Rows::<OpenFunction, Layout> {
        rows: |f| f.layouts().unwrap_or_default(),
        columns: &[
            ("pc", |_, layout| layout.pc().into()),
            ("accesses", |_, layout| layout.accesses.into()),
            ("unchecked_accesses", |f, _| {
                accesses::count(f, |it| it.is_shared() && accesses::is_unanalyzed(it))
            }),
            ("kind", |_, layout| match layout.change {
                Some(Change::Padding { .. }) => "padding".into(),
                Some(Change::Swizzle { .. }) => "swizzle".into(),
                None => "none".into(),
            }),
            ("row_bytes", |_, layout| padding(layout, 0)),
            ("padding_bytes", |_, layout| padding(layout, 1)),
            ("swizzle_bits", |_, layout| swizzle(layout, 0)),
            ("swizzle_base", |_, layout| swizzle(layout, 1)),
            ("swizzle_shift", |_, layout| swizzle(layout, 2)),
            ("wavefronts", |_, layout| layout.before.into()),
            ("wavefronts_after", |_, layout| layout.after.into()),
            ("ideal", |_, layout| layout.ideal.into()),
            ("source_file", |f, layout| source::source_file(f, layout)),
            ("line", |f, layout| source::line(f, layout)),
        ],
    },
};

impl Located for Layout {
    fn pc(&self) -> u32 {
        pc_of(self.instruction)
    }
}

fn padding(layout: &Layout, part: usize) -> Cell<'static> {
    match layout.change {
        Some(Change::Padding { pitch, bytes }) => Some([pitch, bytes][part]),
        _ => None,
    }
    .into()
}

fn swizzle(layout: &Layout, part: usize) -> Cell<'static> {
    match layout.change {
        Some(Change::Swizzle { bits, base, shift }) => Some([bits, base, shift][part]),
        _ => None,
    }
    .into()
}
