//! Presents one table of some exports to DataFusion.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};
use futures::{StreamExt, TryStreamExt, stream};

use super::index::Artifact;
use super::read::{batches, footer};
use super::{Dataset, IdShift};
use crate::error::Error;
use crate::schema::TableDef;

/// A smaller table is read by one thread, which keeps its rows in the order of the binaries.
const BYTES_PER_PARTITION: u64 = 16 << 20;

#[derive(Debug)]
pub struct StoredTable {
    name: &'static str,
    schema: SchemaRef,
    dataset: Arc<Dataset>,
}

impl StoredTable {
    pub fn new(definition: &'static TableDef, dataset: Arc<Dataset>) -> Self {
        // Any column may be missing from an older release's files.
        let declared = definition.arrow();
        let fields = declared
            .fields()
            .iter()
            .map(|field| Field::clone(field).with_nullable(true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Self {
            name: definition.name,
            schema,
            dataset,
        }
    }

    /// Whether an artifact that lacks the table was exported before there was one.
    fn is_newer_than(&self, artifact: &Artifact) -> bool {
        let kernels_lack = |column: &str| {
            footer(&artifact.key.file(&artifact.export, "kernels")).is_ok_and(|(_, footer)| {
                let columns = footer.file_metadata().schema_descr().columns();
                columns.iter().all(|it| it.name() != column)
            })
        };
        crate::schema::table(self.name).is_some_and(|it| {
            it.has_property("export", "of_profiles") || it.property("came_with").any(kernels_lack)
        })
    }

    fn part(&self, artifact: &Artifact) -> Result<Part, Error> {
        let (name, shift) = (self.name, artifact.shift);
        let file = artifact.key.file(&artifact.export, name);
        match file.metadata() {
            Ok(metadata) => Ok(Part {
                file,
                bytes: metadata.len(),
                shift,
            }),
            Err(_) => Err(Error::Input {
                path: artifact.export.display().to_string(),
                message: match crate::schema::table(name)
                    .is_some_and(|it| it.has_property("export", "never"))
                {
                    true => format!("`{name}` needs the binary itself, and not its export"),
                    false => format!(
                        "table `{name}` was not exported for {}; export it again with `--tables {name}`",
                        artifact.path
                    ),
                },
            }),
        }
    }
}

#[async_trait]
impl TableProvider for StoredTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut parts = Vec::new();
        for artifact in &self.dataset.artifacts {
            match self.part(artifact) {
                Err(_) if self.is_newer_than(artifact) => {}
                part => parts.push(part?),
            }
        }
        let bytes: u64 = parts.iter().map(|part| part.bytes).sum();
        let count = (bytes.div_ceil(BYTES_PER_PARTITION) as usize).min(parts.len());
        Ok(DataSourceExec::from_data_source(Scan {
            table: self.name,
            schema: match projection {
                Some(columns) => Arc::new(self.schema.project(columns)?),
                None => self.schema(),
            },
            rows: estimate_rows(&parts, bytes)?,
            partitions: count.clamp(1, state.config().target_partitions()),
            parts,
        }))
    }
}

/// From the largest file's footer, since reading all of them would cost as much as a small query.
fn estimate_rows(parts: &[Part], bytes: u64) -> Result<usize, Error> {
    let Some(largest) = parts.iter().max_by_key(|part| part.bytes) else {
        return Ok(0);
    };
    let rows = footer(&largest.file)?.1.file_metadata().num_rows();
    Ok((rows as f64 * bytes as f64 / largest.bytes as f64) as usize)
}

#[derive(Clone, Debug)]
struct Part {
    file: PathBuf,
    bytes: u64,
    shift: IdShift,
}

#[derive(Debug)]
struct Scan {
    table: &'static str,
    schema: SchemaRef,
    parts: Vec<Part>,
    partitions: usize,
    rows: usize,
}

impl DataSource for Scan {
    fn open(
        &self,
        partition: usize,
        _context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (table, schema) = (self.table, self.schema.clone());
        let parts: Vec<_> = self
            .parts
            .iter()
            .skip(partition)
            .step_by(self.partitions)
            .cloned()
            .collect();
        let read = move |part: Part| {
            batches(&part.file, table, schema.clone(), part.shift).map(stream::iter)
        };
        let batches = stream::iter(parts)
            .map(read)
            .try_flatten()
            .map(|batch| Ok::<RecordBatch, _>(batch?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.boxed(),
        )))
    }

    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, exported_files={}", self.table, self.parts.len())
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = self.rows / partition.map_or(1, |_| self.partitions);
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema).with_num_rows(Precision::Inexact(rows)),
        ))
    }

    fn with_fetch(&self, _limit: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _f: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
