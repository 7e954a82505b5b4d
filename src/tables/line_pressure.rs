//! The `line_pressure` table.

use std::collections::BTreeMap;

use super::source::{self, Located};
use super::{Of, Rows, Table};
use crate::analysis::{LiveCount, Peak};
use crate::ingest::OpenFunction;
use crate::sass::{Word, pc_of};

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
    let (live, lines) = (function.live_registers()?, function.lines());
    let (mut by_line, mut start) = (BTreeMap::new(), 0);
    while start < live.len() {
        let until = lines.same_until(pc_of(start)) as usize;
        let run = &live[start..until.div_ceil(Word::SIZE).clamp(start + 1, live.len())];
        if let Some(peak) = Peak::of(run) {
            let count = |wanted| run.iter().filter(|&&it| it == wanted).count();
            let (peak_regs, pc) = (peak.registers, pc_of(start + peak.instruction));
            let line = lines.at(pc_of(start)).map(|source| source.own);
            let row = by_line.entry(line).or_insert(Row {
                peak_regs,
                instrs: 0,
                instrs_at_peak: 0,
                pc,
            });
            if peak_regs > row.peak_regs {
                (row.peak_regs, row.pc, row.instrs_at_peak) = (peak_regs, pc, 0);
            }
            row.instrs += run.len() - count(LiveCount::UNREACHABLE);
            row.instrs_at_peak += count(LiveCount::new(row.peak_regs));
        }
        start += run.len();
    }
    Some(by_line.into_values().collect())
}
