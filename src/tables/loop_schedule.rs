//! The `loop_schedule` table.

use super::source::{self, Located};
use super::{Of, Rows, Table, cfg_loops};
use crate::analysis::timing::Slot;
use crate::ingest::OpenFunction;
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 32,
    rows: &Rows::<OpenFunction, Row> {
        rows,
        columns: &[
            ("loop_id", |_, row| cfg_loops::id(row.index).into()),
            ("cycle", |_, row| row.slot.cycle.into()),
            ("pc", |_, row| row.pc().into()),
            ("opcode", |f, row| {
                f.analysis()
                    .and_then(|it| it.code.opcode(row.slot.instruction))
                    .into()
            }),
            ("text", |f, row| {
                f.analysis()
                    .and_then(|it| Some(it.code.instruction(row.slot.instruction)?.to_string()))
                    .into()
            }),
            ("wait_cycles", |_, row| {
                row.slot.wait.map_or(0, |(cycles, _)| cycles).into()
            }),
            ("waits_for_pc", |_, row| {
                row.slot.wait.map(|(_, cause)| pc_of(cause)).into()
            }),
            ("critical_cycles", |_, row| row.slot.critical.into()),
            ("source_file", |f, row| source::source_file(f, row)),
            ("line", |f, row| source::line(f, row)),
        ],
    },
};

struct Row {
    /// The loop's place in `Loops::all`.
    index: usize,
    slot: Slot,
}

impl Located for Row {
    fn pc(&self) -> u32 {
        pc_of(self.slot.instruction)
    }
}

fn rows(function: &OpenFunction) -> Vec<Row> {
    let schedules = function.schedules().into_iter().enumerate();
    let known = schedules.filter_map(|(index, schedule)| Some((index, schedule?)));
    known
        .flat_map(|(index, schedule)| schedule.into_iter().map(move |slot| Row { index, slot }))
        .collect()
}
