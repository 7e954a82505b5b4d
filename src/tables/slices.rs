//! The `slices` table.

use super::launched::Launched;
use super::{Of, Rows, Table};
use crate::analysis::access::{Cost, TraceStep};
use crate::sass::pc_of;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 8,
    rows: &Rows::<Launched, TraceStep> {
        rows: |f| f.traces(&f.launch).unwrap_or_default(),
        columns: columns! { |f, step|
            access_pc: pc_of(step.access.instruction),
            space: if step.access.is_shared() { "shared" } else { "global" },
            per_request: step.access.cost.ok().map(Cost::per_request),
            ideal: step.access.cost.ok().map(Cost::ideal_per_request),
            unknown_cause: step.access.cost.err().map(|it| it.names().0),
            unknown_reason: step.access.cost.err().map(|it| it.names().1),
            is_complete: step.is_complete,
            role: step.role.name(),
            pc: pc_of(step.instruction),
            text: f.analysis().and_then(|it| Some(it.code.instruction(step.instruction)?.to_string())),
            result: step.facts.result.as_ref(),
            value: step.facts.value.as_ref(),
            sources: list(step.facts.sources.iter().map(|(name, value)| format!("{name} = {value}"))),
            inputs: list(step.facts.inputs.iter().cloned()),
            is_loss: step.is_loss,
            bears_on_loss: step.bears_on_loss,
            ..at(pc_of(step.instruction)): source_file, line
        },
    },
};

fn list(items: impl Iterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(items).join("; ")).filter(|it| !it.is_empty())
}
