//! The result of a statement: as it arrives, or whole.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use arrow::compute::concat_batches;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use super::control::Executor;
use crate::error::Error;

/// Batches that are computed as they are asked for. Dropping it stops the query.
pub struct RowStream {
    pub(super) executor: Executor,
    pub(super) batches: SendableRecordBatchStream,
}

impl RowStream {
    pub fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    pub fn into_rows(self) -> Result<Rows, Error> {
        let schema = self.schema();
        let batches = self.collect::<Result<_, _>>()?;
        Ok(Rows { schema, batches })
    }
}

impl Iterator for RowStream {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.executor.wait(self.batches.try_next()).transpose()
    }
}

/// A whole result.
#[derive(Clone, Debug)]
pub struct Rows {
    /// Its columns.
    pub schema: SchemaRef,
    /// Its rows.
    pub batches: Vec<RecordBatch>,
}

impl Rows {
    /// Text that comes from the program itself, such as its list of tables.
    pub fn of_texts<const N: usize>(names: [&str; N], rows: &[[String; N]]) -> Self {
        let column = |at: usize| StringViewArray::from_iter_values(rows.iter().map(|row| &row[at]));
        let columns = (0..N).map(|at| (names[at], Arc::new(column(at)) as _));
        RecordBatch::try_from_iter(columns).map_or_else(|_| Self::default(), Self::from)
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Whether it has no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All rows as one batch.
    pub fn whole(&self) -> Result<RecordBatch, ArrowError> {
        concat_batches(&self.schema, &self.batches)
    }

    /// Keeps only so many rows.
    pub fn truncate(&mut self, mut room: usize) {
        for batch in &mut self.batches {
            *batch = batch.slice(0, room.min(batch.num_rows()));
            room -= batch.num_rows();
        }
    }

    /// Drops a column if it has the same value in every row, and so tells a reader nothing.
    pub fn drop_constant(&mut self, name: &str) -> Result<(), ArrowError> {
        self.retain_columns(|own, cells| {
            own != name || (1..cells.len()).any(|row| *cells.slice(row, 1) != *cells.slice(0, 1))
        })
    }

    /// Drops the columns that are NULL in every row.
    pub fn drop_unknown(&mut self) -> Result<(), ArrowError> {
        self.retain_columns(|_, cells| cells.null_count() < cells.len())
    }

    fn retain_columns(
        &mut self,
        is_kept: impl Fn(&str, &ArrayRef) -> bool,
    ) -> Result<(), ArrowError> {
        let whole = self.whole()?;
        let kept = (0..whole.num_columns())
            .filter(|&at| is_kept(self.schema.field(at).name(), whole.column(at)));
        whole
            .project(&Vec::from_iter(kept))
            .map(|rows| *self = rows.into())
    }
}

impl From<RecordBatch> for Rows {
    fn from(batch: RecordBatch) -> Self {
        let (schema, batches) = (batch.schema(), vec![batch]);
        Self { schema, batches }
    }
}

impl Default for Rows {
    fn default() -> Self {
        let (schema, batches) = (Schema::empty().into(), Vec::new());
        Self { schema, batches }
    }
}
