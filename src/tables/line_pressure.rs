//! The `line_pressure` table.

use std::collections::BTreeMap;

use super::source::{self, Located};
use super::{Of, Rows, Table};
use crate::ingest::OpenFunction;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 1 << 10,
    rows: &Rows::<OpenFunction, Row> {
        rows: |f| rows(f).unwrap_or_default(),
        columns: &[
            ("source_file", |f, row| source::source_file(f, row)),
            ("line", |f, row| source::line(f, row)),
            ("peak_regs", |_, row| row.peak_regs.into()),
            ("instrs", |_, row| row.instrs.into()),
            ("instrs_at_peak", |_, row| row.instrs_at_peak.into()),
            ("pc", |_, row| row.pc.into()),
            ("loop_depth", |f, row| source::loop_depth(f, row)),
            ("inner_file", |f, row| source::inner_file(f, row)),
            ("inner_line", |f, row| source::inner_line(f, row)),
            ("kernel_line", |f, row| source::kernel_line(f, row)),
        ],
    },
};

struct Row {
    peak_regs: u8,
    instrs: usize,
    instrs_at_peak: usize,
    /// The line's first instruction at that peak.
    pc: u32,
}

impl Located for Row {
    fn pc(&self) -> u32 {
        self.pc
    }
}

fn rows(function: &OpenFunction) -> Option<Vec<Row>> {
    let (analysis, lines) = (function.analysis()?, function.lines());
    let live = function.known(analysis.live_registers())?.iter().zip(0..);
    let mut reached = live
        .filter_map(|(count, index)| Some(((*count)?, pc_of(index))))
        .map(|(count, pc)| (lines.at(pc).map(|source| source.own), count, pc))
        .peekable();
    let mut by_line = BTreeMap::new();
    while let Some(&(line, peak_regs, pc)) = reached.peek() {
        let row = by_line.entry(line).or_insert(Row {
            peak_regs,
            instrs: 0,
            instrs_at_peak: 0,
            pc,
        });
        while let Some((_, count, pc)) = reached.next_if(|next| next.0 == line) {
            row.instrs += 1;
            if count > row.peak_regs {
                (row.peak_regs, row.pc, row.instrs_at_peak) = (count, pc, 0);
            }
            row.instrs_at_peak += usize::from(count == row.peak_regs);
        }
    }
    Some(by_line.into_values().collect())
}
