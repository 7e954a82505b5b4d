//! Rows of several tables that are held in memory. One plan can run on one such part after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{TryStreamExt, stream};

use crate::tables::Batches;

/// An image may give only a few rows, and each operator pays by the batch.
const LEAST_ROWS_IN_BATCH: usize = 8192;

/// What is run on each part.
#[derive(Debug)]
pub struct Plans {
    /// Views whose rows join the part, by name.
    pub first: Vec<(&'static str, Arc<dyn ExecutionPlan>)>,
    pub last: Arc<dyn ExecutionPlan>,
}

/// By the name of their table.
#[derive(Clone, Default)]
pub struct Part(BTreeMap<&'static str, Vec<RecordBatch>>);

impl Part {
    /// A table that has the rows of whichever part a plan is run on.
    pub fn table(name: &'static str, schema: SchemaRef) -> Result<StreamingTable> {
        StreamingTable::try_new(schema.clone(), vec![Arc::new(Source(name, schema))])
    }

    /// Says how many rows they have.
    pub fn add(&mut self, batches: Batches) -> usize {
        let rows = batches.all.iter().map(|it| it.1.num_rows()).sum();
        for (name, batch) in batches.all.into_iter().filter(|it| it.1.num_rows() > 0) {
            self.0.entry(name).or_default().push(batch);
        }
        rows
    }

    /// The last run of the plans must have ended.
    pub async fn run(
        self,
        plans: &Plans,
        state: &SessionState,
    ) -> Result<SendableRecordBatchStream> {
        let tables = (self.0.into_iter()).map(|(name, batches)| Ok((name, joined(batches)?)));
        let mut part = Self(tables.collect::<Result<_>>()?);
        for (name, view) in &plans.first {
            let rows = part.clone().execute(view, state)?.try_collect().await?;
            part.0.insert(name, rows);
        }
        part.execute(&plans.last, state)
    }

    fn execute(
        self,
        plan: &Arc<dyn ExecutionPlan>,
        state: &SessionState,
    ) -> Result<SendableRecordBatchStream> {
        let config = state.config().clone().with_extension(Arc::new(self));
        let context = TaskContext::from(state).with_session_config(config);
        execute_stream(reset_plan_states(plan.clone())?, context.into())
    }
}

fn joined(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let (mut joined, mut small, mut rows) = (Vec::new(), Vec::new(), 0);
    let mut batches = batches.into_iter().peekable();
    while let Some(batch) = batches.next() {
        rows += batch.num_rows();
        small.push(batch);
        let is_last = batches
            .peek()
            .is_none_or(|next| next.num_rows() >= LEAST_ROWS_IN_BATCH);
        if rows >= LEAST_ROWS_IN_BATCH || is_last {
            joined.push(concat_batches(small[0].schema_ref(), &small)?);
            (small, rows) = (Vec::new(), 0);
        }
    }
    Ok(joined)
}

#[derive(Debug)]
struct Source(&'static str, SchemaRef);

impl PartitionStream for Source {
    fn schema(&self) -> &SchemaRef {
        &self.1
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let part = context.session_config().get_extension::<Part>();
        let batches = part.expect("it is run by a part").0.get(self.0).cloned();
        let batches = stream::iter(batches.into_iter().flatten().map(Ok));
        Box::pin(RecordBatchStreamAdapter::new(self.1.clone(), batches))
    }
}
