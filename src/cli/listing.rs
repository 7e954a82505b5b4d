//! Writes rows of text that come from the program itself, such as its list of tables.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch, StringViewArray};

use super::args::OutputArgs;
use super::output::Output;
use super::run::write_rows;

pub fn write<const N: usize>(
    out: &mut Output,
    args: &OutputArgs,
    names: [&str; N],
    rows: &[[String; N]],
) -> Result<()> {
    let column = |index: usize| {
        Arc::new(StringViewArray::from_iter_values(
            rows.iter().map(|row| &row[index]),
        )) as ArrayRef
    };
    let batch = RecordBatch::try_from_iter(names.into_iter().zip((0..N).map(column)))?;
    let format = args.format().of_rows().context("choose a --format")?;
    let style = out.style(args);
    write_rows(out, format, style, batch.schema(), [Ok(batch)].into_iter())
}
