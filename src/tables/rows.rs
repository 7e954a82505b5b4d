//! Turns the rows of some parents (images or functions) into a batch, one column at a time.

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::error::Result;

use super::cell::ColumnBuilder;
use super::filter::{Filter, batch_of, select};
use super::keys::Parent;
use super::text::repeat;

/// Appends one column of some rows, each with the place of its parent. A call for each cell would cost more than most cells do.
pub type Filler<P, R> = for<'a> fn(&'a [P], &'a [(u32, R)], &mut ColumnBuilder<'a>);

/// The rows `R` that each parent `P` has, and how to get each of their columns.
pub struct Rows<P: 'static, R: 'static> {
    /// Should be cheap: leave costly facts to the columns, which run only when a query needs them.
    pub rows: fn(&P) -> Vec<R>,
    pub columns: &'static [(&'static str, Filler<P, R>)],
}

/// [`Rows`] of any row type.
pub trait RowSource<P>: Sync {
    fn column_names(&self) -> Vec<&'static str>;

    /// Whether a row is nothing but its parent.
    fn are_bare(&self) -> bool {
        false
    }

    /// The columns in `schema` of the rows that pass every filter.
    fn batch(&self, parents: &[P], filters: &[Filter], schema: &SchemaRef) -> Result<RecordBatch>;
}

impl<P: Parent, R> RowSource<P> for Rows<P, R> {
    fn column_names(&self) -> Vec<&'static str> {
        self.columns.iter().map(|&(name, _)| name).collect()
    }

    fn are_bare(&self) -> bool {
        size_of::<R>() == 0
    }

    fn batch(&self, parents: &[P], filters: &[Filter], schema: &SchemaRef) -> Result<RecordBatch> {
        self.batch_of(
            parents,
            parents.iter().map(self.rows).collect(),
            filters,
            schema,
        )
    }
}

impl<P: Parent, R> Rows<P, R> {
    /// As `batch`, for rows that are at hand.
    pub fn batch_of(
        &self,
        parents: &[P],
        by_parent: Vec<Vec<R>>,
        filters: &[Filter],
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let mut rows = Vec::with_capacity(by_parent.iter().map(Vec::len).sum());
        for (index, own) in (0..).zip(by_parent) {
            rows.extend(own.into_iter().map(|row| (index, row)));
        }
        let column = |field: &Field, rows: &[(u32, R)]| self.column(field, parents, rows);
        let rows = select(rows, filters, column)?;
        batch_of(schema, &rows, column)
    }

    fn column(&self, field: &Field, parents: &[P], rows: &[(u32, R)]) -> Result<ArrayRef> {
        if let Some((_, fill)) = self.columns.iter().find(|(name, _)| name == field.name()) {
            let mut column = ColumnBuilder::new(field.data_type(), rows.len());
            fill(parents, rows, &mut column);
            return Ok(column.finish());
        }
        key_column(field, parents, rows)
    }
}

/// A key is computed once for each parent that has rows; its rows share the text.
pub fn key_column<P: Parent, R>(
    field: &Field,
    parents: &[P],
    rows: &[(u32, R)],
) -> Result<ArrayRef> {
    let (mut owners, mut repeats) = (Vec::new(), Vec::with_capacity(rows.len()));
    for run in rows.chunk_by(|a, b| a.0 == b.0) {
        repeats.resize(repeats.len() + run.len(), owners.len() as u32);
        owners.push(&parents[run[0].0 as usize]);
    }
    let mut one_each = field.clone();
    if let DataType::Dictionary(_, values) = field.data_type() {
        one_each.set_data_type(DataType::clone(values));
    }
    let keys = P::key_column(&one_each, owners.into_iter())?;
    Ok(repeat(keys, UInt32Array::from(repeats), field.data_type())?)
}
