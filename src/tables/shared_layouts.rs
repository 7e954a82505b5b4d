//! The `shared_layouts` table.

use super::launched::Launched;
use super::{Cell, Of, Rows, Table};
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
            array_offset: layout.array.map(|it| it.offset),
            array_bytes: layout.array.and_then(|it| it.bytes),
            array_row_bytes: layout.array.and_then(|it| it.row_bytes),
            element_bytes: layout.array.map(|it| it.element_bytes),
            accesses: layout.accesses,
            conflicts: layout.conflicts_before,
            conflicts_after: layout.conflicts_after,
            unchecked_accesses: layout.unchecked,
            needs_arguments: layout.needs_arguments,
            kind: match layout.change {
                Some(Change::Padding { .. }) => "padding",
                Some(Change::Swizzle { .. }) => "swizzle",
                None if layout.array.is_some() => "none",
                None => "unknown",
            },
            row_bytes: padding(layout, 0),
            padding_bytes: padding(layout, 1),
            fits_any_rows: layout.fits_any_rows,
            splits_vectors: layout.splits_vectors,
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
