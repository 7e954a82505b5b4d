//! A view that reads all our tables in one pass, however often its plan names them.
//!
//! DataFusion scans a table anew for each mention, and `findings` mentions the same few in every rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{Column, internal_datafusion_err};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::{conjunction, disjunction};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableScan, TableType,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::sync::mpsc;

use super::compact::compact;
use super::part::{Part, Plans};
use super::repeated;
use crate::schema::is_function_key;
use crate::tables::{Batches, LazyTable};

/// More would hold more memory, and with fewer, starting the plan would take longer than running it.
const ROWS_PER_PART: usize = 100_000;

#[derive(Clone, Debug)]
pub struct SharedScans {
    pub plan: LogicalPlan,
    /// Whether its rows about a function depend on that alone.
    pub is_by_function: bool,
}

impl SharedScans {
    /// Any such views beneath it share its pass. It goes by function only if they do too.
    pub fn around(plan: LogicalPlan, mut is_by_function: bool) -> Result<Self> {
        let inlined = plan.transform_down_with_subqueries(|node| {
            let Some((scan, inner)) = scan_of(&node, Self::clone) else {
                return Ok(Transformed::no(node));
            };
            is_by_function &= inner.is_by_function;
            let aliased = LogicalPlanBuilder::from(inner.plan).alias(scan.table_name.clone())?;
            aliased.build().map(Transformed::yes)
        });
        let plan = inlined?.data;
        Ok(Self {
            plan,
            is_by_function,
        })
    }
}

#[async_trait]
impl TableProvider for SharedScans {
    fn schema(&self) -> SchemaRef {
        self.plan.schema().inner().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        LazyTable::pushdown_support(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let filters: Vec<_> = filters.iter().cloned().map(unnormalize_col).collect();
        let schema = self.plan.schema();
        let columns: Vec<_> = match projection {
            Some(wanted) => (wanted.iter().map(|&at| schema.qualified_field(at).into())).collect(),
            None => schema.columns(),
        };
        let plan = select(self.plan.clone().into(), filters.clone(), columns)?;
        // Otherwise all rows are held at once, and those of a view would come on top.
        let (plan, mut views) = match self.is_by_function {
            true => repeated::take_out(plan)?,
            false => (plan, BTreeMap::new()),
        };
        let mut plan = state.optimize(&plan)?;
        for (name, view) in &mut views {
            *view = state.optimize(&repeated::narrow(view.clone(), name, &plan)?)?;
        }

        let (mut wanted, mut common) = (Vec::new(), BTreeMap::new());
        for (name, (table, scans)) in scans_by_table(views.values().chain([&plan]))? {
            common.insert(name, common_filters(&scans));
            wanted.push(needs(table, &scans, &common[name], &filters));
        }
        let is_of_functions = |it: &Wanted| it.0.is_of_functions() || !it.0.reads_inputs();
        let in_parts = self.is_by_function && wanted.iter().all(is_of_functions);
        let mut state = (state.as_any().downcast_ref::<SessionState>().cloned())
            .ok_or_else(|| internal_datafusion_err!("a session has a state"))?;
        if in_parts {
            // The next part is being read on all cores, so splitting this one would only add work.
            let options = state.config_mut().options_mut();
            options.execution.target_partitions = 1;
            options.optimizer.enable_join_dynamic_filter_pushdown = false;
        }
        // They have been optimised already.
        let physical = async |plan| {
            let plan = on_parts(plan, &wanted, &common)?;
            (state.query_planner().create_physical_plan(&plan, &state)).await
        };
        let mut first = Vec::new();
        for (name, view) in views {
            let view = physical(view).await?;
            plan = repeated::read_from_part(plan, name, view.schema())?;
            first.push((name, view));
        }
        let last = physical(plan).await?;
        let (schema, plans) = (last.schema(), Plans { first, last });
        let run = Arc::new(Run {
            state,
            plans,
            wanted,
            in_parts,
        });
        let source = Arc::new(Source(schema.clone(), run));
        let rows = StreamingTableExec::try_new(schema, vec![source], None, [], false, limit)?;
        Ok(Arc::new(rows))
    }
}

/// A table, with the columns and the filters to read it by.
type Wanted = (LazyTable, Vec<usize>, Vec<Expr>);

#[derive(Debug)]
struct Run {
    state: SessionState,
    plans: Plans,
    wanted: Vec<Wanted>,
    in_parts: bool,
}

#[derive(Debug)]
struct Source(SchemaRef, Arc<Run>);

impl PartitionStream for Source {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (run, loading) = (self.1.clone(), self.1.clone());
        let parts = stream::once(async move { loading.parts().await.map(one_ahead) }).try_flatten();
        let rows = parts.and_then(move |part| {
            let run = run.clone();
            async move { part.run(&run.plans, &run.state).await }
        });
        // Whoever keeps the rows of a part must not keep all that it read.
        let in_parts = self.1.in_parts;
        let own = move |batch| if in_parts { compact(batch?) } else { batch };
        let rows = rows.try_flatten().map(own);
        Box::pin(RecordBatchStreamAdapter::new(self.0.clone(), rows))
    }
}

impl Run {
    /// The rows of the tables: all at once, or those of a few images at a time.
    async fn parts(&self) -> Result<BoxStream<'static, Result<Part>>> {
        let (fixed, read): (Vec<_>, Vec<_>) =
            (self.wanted.iter().cloned()).partition(|it| !it.0.reads_inputs());
        let mut in_each = Part::default();
        let mut batches = LazyTable::read_together(&self.state, &fixed)?;
        while let Some(some) = batches.try_next().await? {
            in_each.add(some);
        }
        let batches = LazyTable::read_together(&self.state, &read)?;
        let most_rows = if self.in_parts {
            ROWS_PER_PART
        } else {
            usize::MAX
        };
        let next = move |rest: Option<(BoxStream<'static, Result<Batches>>, Batches)>| {
            let mut part = in_each.clone();
            async move {
                let Some((mut batches, first)) = rest else {
                    return Ok(None);
                };
                let mut rows = part.add(first);
                while let Some(some) = batches.try_next().await? {
                    if some.begin_an_image && rows >= most_rows {
                        return Ok(Some((part, Some((batches, some)))));
                    }
                    rows += part.add(some);
                }
                Ok(Some((part, None)))
            }
        };
        Ok(stream::try_unfold(Some((batches, Batches::default())), next).boxed())
    }
}

/// `common` has, by table, the filters that every scan has, and that the rows of a part have therefore passed.
fn on_parts(
    plan: LogicalPlan,
    wanted: &[Wanted],
    common: &BTreeMap<&str, Vec<Expr>>,
) -> Result<LogicalPlan> {
    let replace = |node| {
        let found = scan_of(&node, LazyTable::name)
            .and_then(|(scan, name)| Some((scan, wanted.iter().find(|it| it.0.name() == name)?)));
        let Some((scan, (table, columns, _))) = found else {
            return Ok(Transformed::no(node));
        };
        let rows = Part::table(table.name(), table.schema().project(columns)?.into())?;
        let source = provider_as_source(Arc::new(rows));
        let own = filters_of(scan).filter(|it| !common[table.name()].contains(it));
        let rows = LogicalPlanBuilder::scan(scan.table_name.clone(), source, None)?;
        select(rows, own, scan.projected_schema.columns()).map(Transformed::yes)
    };
    Ok(plan.transform_up_with_subqueries(replace)?.data)
}

/// Makes each item while the one before it is in use.
fn one_ahead<T: Send + 'static>(mut items: BoxStream<'static, T>) -> impl Stream<Item = T> {
    let (sender, receiver) = mpsc::channel(1);
    let task = SpawnedTask::spawn(async move {
        while let Ok(place) = sender.reserve().await
            && let Some(item) = items.next().await
        {
            place.send(item);
        }
    });
    stream::unfold((receiver, task), |(mut receiver, task)| async move {
        match receiver.recv().await {
            Some(item) => Some((item, (receiver, task))),
            // A panic must not pass for the end.
            None => task.join_unwind().await.ok().and(None),
        }
    })
}

fn common_filters(scans: &[TableScan]) -> Vec<Expr> {
    let all_have =
        |filter: &Expr| (scans.iter()).all(|scan| filters_of(scan).any(|it| it == *filter));
    filters_of(&scans[0]).filter(all_have).collect()
}

/// All that some scans of one table need of it.
fn needs(table: LazyTable, scans: &[TableScan], common: &[Expr], outer: &[Expr]) -> Wanted {
    let own = |scan| filters_of(scan).filter(|filter| !common.contains(filter));
    let any_own: Option<Vec<_>> = scans.iter().map(|scan| conjunction(own(scan))).collect();

    let schema = table.schema();
    // The view's rows about a function depend on it alone, so a filter on its keys holds beneath too.
    let is_key = |name: &str| is_function_key(name) && schema.index_of(name).is_ok();
    let is_about_functions = schema.index_of("function_id").is_ok();
    let on_keys = outer.iter().filter(|filter| {
        is_about_functions && filter.column_refs().iter().all(|it| is_key(&it.name))
    });
    let filters = (common.iter().chain(on_keys).cloned()).chain(any_own.and_then(disjunction));

    let is_needed = |name: &str| {
        scans.iter().any(|scan| {
            scan.projected_schema.has_column_with_unqualified_name(name)
                || own(scan).any(|it| it.column_refs().iter().any(|it| it.name == name))
        })
    };
    let columns = (0..schema.fields().len()).filter(|&at| is_needed(schema.field(at).name()));
    let (columns, filters) = (columns.collect(), filters.collect());
    (table, columns, filters)
}

type Scans = BTreeMap<&'static str, (LazyTable, Vec<TableScan>)>;

/// There are none if a user's rule reads other inputs too, since one pass cannot serve both.
fn scans_by_table<'a>(plans: impl Iterator<Item = &'a LogicalPlan>) -> Result<Scans> {
    let (mut tables, mut are_alike) = (Scans::new(), true);
    let mut add = |node: &LogicalPlan| {
        if let Some((scan, table)) =
            scan_of(node, LazyTable::clone).filter(|it| !it.1.is_of_launches())
        {
            for (other, _) in tables.values() {
                are_alike &= table.is_beside(other)?;
            }
            let (_, scans) = tables.entry(table.name()).or_insert((table, Vec::new()));
            scans.push(scan.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    for plan in plans {
        plan.apply_with_subqueries(&mut add)?;
    }
    Ok(if are_alike { tables } else { Scans::new() })
}

/// The node as a scan of a `P`, and something of that provider.
pub(super) fn scan_of<P: TableProvider + 'static, T>(
    node: &LogicalPlan,
    get: impl Fn(&P) -> T,
) -> Option<(&TableScan, T)> {
    let LogicalPlan::TableScan(scan) = node else {
        return None;
    };
    Some((
        scan,
        get(source_as_provider(&scan.source).ok()?.downcast_ref()?),
    ))
}

fn filters_of(scan: &TableScan) -> impl Iterator<Item = Expr> {
    scan.filters.iter().cloned().map(unnormalize_col)
}

pub(super) fn select(
    from: LogicalPlanBuilder,
    filters: impl IntoIterator<Item = Expr>,
    columns: impl IntoIterator<Item = Column>,
) -> Result<LogicalPlan> {
    let filtered = match conjunction(filters) {
        Some(condition) => from.filter(condition)?,
        None => from,
    };
    filtered
        .project(columns.into_iter().map(Expr::Column))?
        .build()
}
