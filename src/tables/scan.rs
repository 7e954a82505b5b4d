//! Presents a table to DataFusion, taking over its projection, filters and limit.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{
    DynamicFilterTracking, EquivalenceProperties, PhysicalExpr, split_conjunction,
};
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use datafusion::physical_plan::execution_plan::apply_expression_roots;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future, stream};

use super::filter::{Filter, by_key};
use super::launches::Span;
use super::pipeline::{Pipeline, ScanOptions};
use super::{Batches, Table, Together};
use crate::error::Error;
use crate::ingest::Reader;
use crate::schema::TableDef;

/// Gives the inputs, opening them if this is the first table to need them.
pub type LazyInputs = Arc<dyn Fn() -> Result<Arc<Reader>, Error> + Send + Sync>;

/// The share of rows that a filter is assumed to keep. It only has to rank the sides of a join.
const FILTER_KEEPS_ONE_IN: usize = 20;

#[derive(Clone)]
pub struct LazyTable {
    definition: &'static TableDef,
    table: &'static Table,
    inputs: LazyInputs,
    options: ScanOptions,
}

impl LazyTable {
    /// `None` for a view.
    pub fn new(
        definition: &'static TableDef,
        inputs: LazyInputs,
        options: ScanOptions,
    ) -> Option<Self> {
        let table = super::find(definition.name)?;
        Some(Self {
            definition,
            table,
            inputs,
            options,
        })
    }

    pub fn name(&self) -> &'static str {
        self.definition.name
    }

    /// A scan applies every filter that depends on the row alone.
    pub fn pushdown_support(filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let needs_engine = |expr: &Expr| {
            Ok(expr.is_volatile_node()
                || matches!(
                    expr,
                    Expr::ScalarSubquery(_)
                        | Expr::Exists(_)
                        | Expr::InSubquery(_)
                        | Expr::OuterReferenceColumn(..)
                ))
        };
        let support = |filter: &&Expr| match filter.exists(needs_engine)? {
            true => Ok(TableProviderFilterPushDown::Unsupported),
            false => Ok(TableProviderFilterPushDown::Exact),
        };
        filters.iter().map(support).collect()
    }

    /// Whether its rows come from functions, of which it reads those that `kernel` matches and their callees.
    pub fn is_of_functions(&self) -> bool {
        matches!(self.table, Table::Functions { .. })
    }

    /// Whether its rows come from profiles. They are at hand, so a second scan is cheaper than a copy.
    pub fn is_of_launches(&self) -> bool {
        matches!(self.table, Table::Launches { .. })
    }

    /// These columns of the rows that pass these filters, for each of some tables of one catalog, in one pass.
    pub fn read_together(
        state: &dyn Session,
        wanted: &[(Self, Vec<usize>, Vec<Expr>)],
    ) -> Result<BoxStream<'static, Result<Batches>>> {
        let (mut pipelines, mut inputs) = (Vec::new(), Arc::default());
        for (table, columns, filters) in wanted {
            let scan = table.plan(state, Some(columns), filters, None)?;
            pipelines.push((table.name(), scan.pipeline(scan.filters.clone())));
            if table.reads_inputs() {
                inputs = scan.inputs;
            }
        }
        Ok(Together(pipelines).stream(&inputs, false))
    }

    /// Whether they read the same inputs under the same scope, and one table with the same arguments.
    pub fn is_beside(&self, other: &Self) -> Result<bool> {
        Ok(!self.reads_inputs()
            || !other.reads_inputs()
            || Arc::ptr_eq(&(self.inputs)()?, &(other.inputs)()?)
                && self.options.launch == other.options.launch
                && (self.name() != other.name() || self.options.search == other.options.search))
    }

    fn plan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Scan> {
        let all_columns = self.schema();
        let logical = DFSchema::try_from(all_columns.clone())?;
        let plan_filter = |filter: &Expr| {
            Filter::new(
                state.create_physical_expr(unnormalize_col(filter.clone()), &logical)?,
                &all_columns,
            )
        };
        let inputs = match self.reads_inputs() {
            true => (self.inputs)()?,
            false => Arc::default(),
        };
        self.table.match_launches(&inputs);
        Ok(Scan {
            table: self.clone(),
            inputs,
            filters: filters.iter().map(plan_filter).collect::<Result<_>>()?,
            join_filters: Vec::new(),
            schema: match projection {
                Some(columns) => Arc::new(all_columns.project(columns)?),
                None => all_columns,
            },
            limit,
        })
    }

    /// Whether its rows come from the inputs, as those of `archs` do not.
    pub fn reads_inputs(&self) -> bool {
        !matches!(self.table, Table::Fixed(_))
    }
}

impl fmt::Debug for LazyTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.definition.name)
    }
}

#[async_trait]
impl TableProvider for LazyTable {
    fn schema(&self) -> SchemaRef {
        self.definition.arrow()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Self::pushdown_support(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = self.plan(state, projection, filters, limit)?;
        Ok(DataSourceExec::from_data_source(scan))
    }
}

#[derive(Clone)]
struct Scan {
    table: LazyTable,
    inputs: Arc<Reader>,
    schema: SchemaRef,
    filters: Vec<Filter>,
    /// The keys of a join's other side. They are known only once that side has run.
    join_filters: Vec<Arc<dyn PhysicalExpr>>,
    limit: Option<usize>,
}

impl Scan {
    fn pipeline(&self, filters: Vec<Filter>) -> Arc<Pipeline> {
        Pipeline::new(
            self.table.table,
            self.schema.clone(),
            filters,
            self.table.options.clone(),
        )
    }

    fn all_filters(&self) -> Result<Vec<Filter>> {
        let mut filters = Vec::new();
        for join_filter in &self.join_filters {
            for condition in split_conjunction(&snapshot_physical_expr(join_filter.clone())?) {
                filters.extend(by_key(condition, &self.schema)?);
                filters.push(Filter::new(condition.clone(), &self.schema)?);
            }
        }
        // These come first: a few keys are cheap to test and leave little for the rest.
        filters.extend(self.filters.iter().cloned());
        Ok(filters)
    }

    fn estimated_rows(&self) -> Result<usize> {
        let images = || self.pipeline(self.filters.clone()).images(&self.inputs);
        let rows = match self.table.table {
            Table::Fixed(_) => 32,
            Table::Inputs(_) => self.inputs.files.len(),
            Table::Launches { rows_of, .. } => Span::all(&self.inputs, *rows_of)
                .iter()
                .map(|it| it.1)
                .sum(),
            Table::Images(_) => images()?.len(),
            Table::Functions { bytes_per_row, .. } => {
                let bytes = images()?.iter().fold(0, |sum: usize, image| {
                    sum.saturating_add(image.entry.size() as usize)
                });
                bytes / bytes_per_row
            }
        };
        Ok(1 + if self.filters.is_empty() {
            rows
        } else {
            rows / FILTER_KEEPS_ONE_IN
        })
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (filters, join_filters) = (self.filters.len(), self.join_filters.len());
        write!(
            f,
            "{:?}, filters={filters}, join_filters={join_filters}",
            self.table
        )
    }
}

impl DataSource for Scan {
    fn open(
        &self,
        _partition: usize,
        _context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let scan = self.clone();
        // Started at the first poll, by when the join filters are complete.
        let batches = stream::once(async move {
            let is_limited = scan.limit.is_some() && scan.filters.is_empty();
            scan.pipeline(scan.all_filters()?)
                .run(scan.inputs, is_limited)
        });
        let batches = batches
            .try_flatten()
            .try_filter(|batch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.boxed(),
        )))
    }

    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }

    /// One partition keeps the order of rows the same on every run; the work behind it is parallel.
    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(1)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, _partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = Precision::Inexact(self.estimated_rows()?);
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema).with_num_rows(rows),
        ))
    }

    /// The limit stays above the scan, which stops when it is no longer polled.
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

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _config: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn DataSource>>> {
        let answer = FilterPushdownPropagation::with_parent_pushdown_result(vec![
            PushedDown::No;
            filters.len()
        ]);
        let mut scan = self.clone();
        scan.join_filters.extend(
            filters
                .into_iter()
                .filter(|filter| DynamicFilterTracking::classify(filter).contains_dynamic_filter()),
        );
        Ok(answer.with_updated_node(Arc::new(scan)))
    }

    /// A join fills in only the filters that are reported here.
    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(&self.join_filters, f)
    }
}
