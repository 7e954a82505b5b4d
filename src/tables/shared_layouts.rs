//! The `shared_layouts` table.

use super::launched::Launched;
use super::{Cell, Of, Rows, Table, accesses};
use crate::analysis::access::{Change, Layout};
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 16 << 10,
    rows: &Rows::<Launched, Layout> {
        rows: |f| f.layouts(&f.launch).unwrap_or_default(),
        columns: columns! { |f, layout|
            pc: pc_of(layout.instruction),
            array_name: layout.name.as_ref(),
            array_offset: layout.array.offset,
            array_bytes: layout.array.bytes,
            array_row_bytes: layout.array.row_bytes,
            element_bytes: layout.array.element_bytes,
            accesses: layout.accesses,
            conflicts: layout.conflicts_before,
            conflicts_after: layout.conflicts_after,
            unchecked_accesses: accesses::unanalyzed_shared(f),
            kind: layout.change.map_or("none", |change| match change {
                Change::Padding { .. } => "padding",
                Change::Swizzle { .. } => "swizzle",
            }),
            row_bytes: padding(layout, 0),
            padding_bytes: padding(layout, 1),
            swizzle_bits: swizzle(layout, 0),
            swizzle_base: swizzle(layout, 1),
            swizzle_shift: swizzle(layout, 2),
            wavefronts: layout.before,
            wavefronts_after: layout.after,
            ideal: layout.ideal,
            ..at(pc_of(layout.instruction)): source_file, line
        },
    },
};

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
