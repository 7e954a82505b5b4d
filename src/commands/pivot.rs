//! Spreads rows into a matrix, which SQL cannot do for columns that it does not know in advance.

use anyhow::Result;
use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take;

use crate::engine::Rows;
use crate::value::cell_value;

/// The last two columns of `rows` are a heading and a value; the others describe a row of the matrix,
/// whose cells must follow each other. Only the descriptions in `shown` are kept, before the `headings`,
/// each under its `label`.
pub fn pivot(
    rows: &Rows,
    shown: &[&str],
    headings: &[String],
    label: impl Fn(&str) -> String,
) -> Result<Rows> {
    let long = rows.whole()?;
    let [keys @ .., heading, value] = long.columns() else {
        return Ok(rows.clone());
    };
    let key = |row: u32| Vec::from_iter(keys.iter().map(|key| cell_value(key, row as usize)));
    let all: Vec<_> = (0..long.num_rows() as u32).collect();
    let lines: Vec<_> = all.chunk_by(|&a, &b| key(a) == key(b)).collect();
    let firsts = UInt32Array::from_iter_values(lines.iter().map(|line| line[0]));
    let mut columns = Vec::new();
    for &name in shown {
        let column = long.column(rows.schema.index_of(name)?);
        columns.push((name.to_owned(), take(column, &firsts, None)?));
    }
    for name in headings {
        let is_under = |row: &u32| cell_value(heading, *row as usize) == **name;
        let cells = lines.iter().map(|line| line.iter().copied().find(is_under));
        columns.push((
            label(name),
            take(value, &UInt32Array::from_iter(cells), None)?,
        ));
    }
    Ok(RecordBatch::try_from_iter(columns)?.into())
}
