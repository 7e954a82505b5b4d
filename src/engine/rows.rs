//! The result of a statement: as it arrives, or whole.

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use super::Session;
use crate::error::Error;

/// Batches that are computed as they are asked for. Dropping it stops the query.
pub struct RowStream<'a> {
    pub(super) session: &'a Session,
    pub(super) batches: SendableRecordBatchStream,
}

impl RowStream<'_> {
    pub fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    pub fn into_rows(self) -> Result<Rows, Error> {
        let schema = self.schema();
        let batches = self.collect::<Result<_, _>>()?;
        Ok(Rows { schema, batches })
    }
}

impl Iterator for RowStream<'_> {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.session.wait(self.batches.try_next()).transpose()
    }
}

/// A whole result.
#[derive(Clone, Debug)]
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Drops a column that has the same value in every row, and so tells a reader nothing.
    pub fn without_constant(self, name: &str) -> Result<Self, ArrowError> {
        let Ok(index) = self.schema.index_of(name) else {
            return Ok(self);
        };
        let columns = self.batches.iter().map(|batch| batch.column(index));
        let mut cells =
            columns.flat_map(|column| (0..column.len()).map(|row| column.slice(row, 1)));
        if cells
            .next()
            .is_some_and(|first| cells.any(|cell| *cell != *first))
        {
            return Ok(self);
        }
        self.with_columns(|_, other| other != index)
    }

    /// Drops the columns that are NULL in every row.
    pub fn without_unknown(self) -> Result<Self, ArrowError> {
        self.with_columns(|rows, index| {
            let mut columns = rows.batches.iter().map(|batch| batch.column(index));
            columns.any(|column| column.null_count() < column.len())
        })
    }

    fn with_columns(self, is_kept: impl Fn(&Self, usize) -> bool) -> Result<Self, ArrowError> {
        let all = 0..self.schema.fields().len();
        let kept: Vec<_> = all.filter(|&index| is_kept(&self, index)).collect();
        let batches = self.batches.iter().map(|batch| batch.project(&kept));
        Ok(Self {
            schema: self.schema.project(&kept)?.into(),
            batches: batches.collect::<Result<_, _>>()?,
        })
    }
}

impl Default for Rows {
    fn default() -> Self {
        let (schema, batches) = (Schema::empty().into(), Vec::new());
        Self { schema, batches }
    }
}
