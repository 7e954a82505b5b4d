//! Views that many rules read. Each is planned once and worked out once for a part, and not for each mention.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableScan};

use super::part::Part;
use super::shared_scans::{scan_of, select};
use crate::schema;

/// The plan with a table in the place of each such view, and by name the views.
pub fn take_out(plan: LogicalPlan) -> Result<(LogicalPlan, BTreeMap<&'static str, LogicalPlan>)> {
    let mut views = BTreeMap::new();
    let plan = plan.transform_down_with_subqueries(|node| {
        let LogicalPlan::SubqueryAlias(named) = &node else {
            return Ok(Transformed::no(node));
        };
        let table = schema::table(named.alias.table());
        let Some(table) = table.filter(|it| it.has_property("scans", "once")) else {
            return Ok(Transformed::no(node));
        };
        let rows = provider_as_source(Arc::new(Part::table(
            table.name,
            node.schema().inner().clone(),
        )?));
        let scan = LogicalPlanBuilder::scan(named.alias.clone(), rows, None)?.build()?;
        views.insert(table.name, node);
        Ok(Transformed::yes(scan))
    })?;
    Ok((plan.data, views))
}

/// A view with only the columns that an optimised plan reads of it.
pub fn narrow(view: LogicalPlan, name: &str, plan: &LogicalPlan) -> Result<LogicalPlan> {
    let mut read = BTreeSet::new();
    plan.apply_with_subqueries(|node| {
        let columns = scan_named(node, name).map(|it| it.projected_schema.fields());
        read.extend(columns.into_iter().flatten().map(|it| it.name().clone()));
        Ok(TreeNodeRecursion::Continue)
    })?;
    let mut columns = view.schema().columns();
    columns.retain(|it| read.contains(&it.name));
    select(view.into(), [], columns)
}

/// Has the plan read a view's rows from the part, which holds just these columns of it.
pub fn read_from_part(
    plan: LogicalPlan,
    name: &'static str,
    columns: SchemaRef,
) -> Result<LogicalPlan> {
    let rows = provider_as_source(Arc::new(Part::table(name, columns)?));
    let plan = plan.transform_up_with_subqueries(|node| {
        let Some(scan) = scan_named(&node, name) else {
            return Ok(Transformed::no(node));
        };
        let rows = LogicalPlanBuilder::scan(scan.table_name.clone(), rows.clone(), None)?;
        select(rows, [], scan.projected_schema.columns()).map(Transformed::yes)
    })?;
    Ok(plan.data)
}

fn scan_named<'a>(node: &'a LogicalPlan, name: &str) -> Option<&'a TableScan> {
    let (scan, ()) = scan_of(node, |_: &StreamingTable| ())?;
    (scan.table_name.table() == name).then_some(scan)
}
