//! Finds the rows that a query drops only because a fact about a kernel is unknown.
//!
//! `where pressure_peak > 100` passes over a NULL in silence. A gate must not.

use std::collections::BTreeSet;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result as PlanResult};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, LogicalPlanBuilder, lit};

use super::message::explain;
use super::{Session, Statement};
use crate::error::Error;
use crate::schema;

/// What a query rests on.
#[derive(Debug, Default)]
pub struct Reliance {
    /// The tables that it reads, through views too.
    pub tables: BTreeSet<String>,
    /// Columns of `kernels` whose NULLs made one of its conditions neither true nor false.
    pub unknown_columns: BTreeSet<String>,
}

impl Session {
    /// Examines a query, running each of its conditions on a nullable column once more.
    pub(crate) fn reliance(&self, statement: Statement) -> Result<Reliance, Error> {
        let plan = self.plan(statement)?;
        let mut reliance = Reliance::default();
        let note_table = |plan: &LogicalPlan| {
            if let LogicalPlan::TableScan(scan) = plan {
                reliance.tables.insert(scan.table_name.table().to_owned());
            }
            Ok(TreeNodeRecursion::Continue)
        };
        plan.apply_with_subqueries(note_table).map_err(explain)?;
        for filter in own_filters(&plan).map_err(explain)? {
            let Some((probe, columns)) = probe(&filter).map_err(explain)? else {
                continue;
            };
            for batch in self.run(probe)?.into_rows()?.batches {
                let counts = batch
                    .columns()
                    .iter()
                    .map(|counts| counts.as_primitive::<Int64Type>());
                let unknown = (columns.iter().zip(counts))
                    .filter(|(_, counts)| counts.values().iter().any(|&n| n > 0));
                (reliance.unknown_columns).extend(unknown.map(|(column, _)| column.name.clone()));
            }
        }
        Ok(reliance)
    }
}

/// The conditions that the query's author wrote, and that can run on their own.
fn own_filters(plan: &LogicalPlan) -> PlanResult<Vec<Filter>> {
    let is_view = |name: &str| schema::table(name).is_some_and(|table| table.view().is_some());
    let mut filters = Vec::new();
    plan.apply_with_subqueries(|plan| {
        match plan {
            LogicalPlan::SubqueryAlias(alias) if is_view(alias.alias.table()) => {
                return Ok(TreeNodeRecursion::Jump);
            }
            LogicalPlan::RecursiveQuery(_) => return Ok(TreeNodeRecursion::Jump),
            LogicalPlan::Filter(filter) if filter.input.all_out_ref_exprs().is_empty() => {
                filters.push(filter.clone())
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(filters)
}

/// A plan that counts, for each of the columns, its NULLs in the rows that the filter cannot decide.
fn probe(filter: &Filter) -> PlanResult<Option<(LogicalPlan, Vec<Column>)>> {
    let needs_more = |part: &Expr| {
        Ok(matches!(
            part,
            Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
                | Expr::OuterReferenceColumn(..)
        ))
    };
    let parts = split_conjunction(&filter.predicate).into_iter();
    let parts = parts.filter(|part| part.exists(needs_more).is_ok_and(|needs| !needs));
    let Some(condition) = conjunction(parts.cloned()) else {
        return Ok(None);
    };
    let facts = schema::table("kernels").map_or(&[][..], |kernels| kernels.columns());
    let may_be_unknown = |column: &&Column| {
        column.name != "arch"
            && (facts.iter()).any(|fact| fact.is_nullable && fact.name == column.name)
    };
    let columns: Vec<Column> = condition
        .column_refs()
        .into_iter()
        .filter(may_be_unknown)
        .cloned()
        .collect();
    if columns.is_empty() {
        return Ok(None);
    }
    let nulls = columns
        .iter()
        .map(|column| count(lit(1)) - count(Expr::Column(column.clone())));
    let nulls: Vec<Expr> = nulls.collect();
    let known = columns
        .iter()
        .map(|column| count(Expr::Column(column.clone())));
    let plan = LogicalPlanBuilder::from(filter.input.clone())
        .filter(condition.is_null())?
        .aggregate(Vec::<Expr>::new(), known.chain([count(lit(1))]))?
        .project(nulls)?
        .build()?;
    Ok(Some((plan, columns)))
}
