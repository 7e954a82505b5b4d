//! The `ptx_instructions` table.

use memchr::memchr_iter;

use super::{Of, Rows, Table};
use crate::cubin::is_system_header;
use crate::ingest::OpenFunction;
use crate::ptx::{Instruction, Location};

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Ptx,
    bytes_per_row: 32,
    rows: &Rows::<OpenFunction, Row> {
        rows: |f| rows(f).unwrap_or_default(),
        columns: &[
            ("ordinal", |_, row| row.ordinal.into()),
            ("ptx_line", |f, row| ptx_line(f, row).into()),
            ("label", |_, row| row.instruction.label.as_deref().into()),
            ("guard", |_, row| {
                (row.instruction
                    .guard
                    .as_ref()
                    .map(|guard| format!("@{guard}")))
                .into()
            }),
            ("opcode", |_, row| (&*row.instruction.opcode).into()),
            ("modifiers", |_, row| (&*row.instruction.modifiers).into()),
            ("operands", |_, row| (&*row.instruction.operands).into()),
            ("text", |_, row| row.instruction.to_string().into()),
            ("source_file", |f, row| {
                source(f, row).map(|(file, _)| file).into()
            }),
            ("line", |f, row| source(f, row).map(|(_, line)| line).into()),
        ],
    },
};

struct Row {
    ordinal: usize,
    instruction: Instruction<'static>,
}

fn rows(function: &OpenFunction) -> Option<Vec<Row>> {
    let instructions = function.ptx()?.instructions(function.image.ptx()?.0);
    let row = |(ordinal, instruction)| Row {
        ordinal,
        instruction,
    };
    Some(
        instructions
            .map(Instruction::into_owned)
            .enumerate()
            .map(row)
            .collect(),
    )
}

fn ptx_line(function: &OpenFunction, row: &Row) -> Option<usize> {
    struct LineEnds(Vec<usize>);
    let (text, _) = function.image.ptx()?;
    let LineEnds(ends) =
        (function.image.memo).get_or_compute(|| LineEnds(memchr_iter(b'\n', text).collect()));
    Some(1 + ends.partition_point(|&end| end < row.instruction.offset))
}

fn source<'a>(function: &'a OpenFunction, row: &Row) -> Option<(&'a str, u32)> {
    let files = &function.image.ptx()?.1.files;
    let named = |Location { file, line }| Some((files.get(&file)?.as_str(), line));
    let inner = named(row.instruction.location?)?;
    let call = row
        .instruction
        .inlined_at
        .filter(|_| is_system_header(inner.0));
    Some(call.and_then(named).unwrap_or(inner))
}
