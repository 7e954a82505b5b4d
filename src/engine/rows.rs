//! The result of a statement: as it arrives, or whole.

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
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
}

impl Default for Rows {
    fn default() -> Self {
        let (schema, batches) = (Schema::empty().into(), Vec::new());
        Self { schema, batches }
    }
}
