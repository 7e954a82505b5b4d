//! Finds the rows that a query drops only because a fact about a kernel is unknown.
//!
//! `where pressure_peak > 100` passes over a NULL in silence, and so does
//! `having max(pressure_peak) > 100`. A gate must not.

use std::collections::BTreeSet;
use std::mem::replace;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result as PlanResult};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, lit,
};

use super::lineage::{Lineage, is_ours};
use super::message::explain;
use super::{Session, Statement};
use crate::error::Error;

/// What a query rests on.
#[derive(Debug, Default)]
pub struct Reliance {
    /// The tables that it reads, through views too.
    pub tables: BTreeSet<String>,
    /// Columns of `kernels` whose NULLs left a condition undecided, or were missed by an aggregate
    /// that a condition reads.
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
        let mut uses = conditions(&plan).map_err(explain)?;
        while let Some(used) = uses.pop() {
            for (aggregation, aggregate) in Lineage::of(&used.value, &used.rows).aggregates {
                uses.extend(operands(&aggregation, &aggregate).map_err(explain)?);
            }
            reliance.unknown_columns.extend(self.unknown_in(used)?);
        }
        Ok(reliance)
    }

    /// The facts that are NULL in some row for which the value is.
    fn unknown_in(&self, Use { rows, value }: Use) -> Result<Vec<String>, Error> {
        let suspect = |column: &Column| {
            let column = Expr::Column(column.clone());
            let facts = Vec::from_iter(Lineage::of(&column, &rows).facts);
            (!facts.is_empty()).then(|| (column, facts.join(" or ")))
        };
        let (columns, facts): (Vec<_>, Vec<_>) =
            value.column_refs().into_iter().filter_map(suspect).unzip();
        // A part of a correlated subquery cannot run by itself.
        if columns.is_empty() || !rows.all_out_ref_exprs().is_empty() {
            return Ok(Vec::new());
        }
        let probe = count_nulls(rows, value, columns).map_err(explain)?;
        let counts = self.run(probe)?.into_rows()?.batches;
        let has_nulls = |&(place, _): &(usize, String)| {
            let mut columns = counts.iter().map(|batch| batch.column(place));
            columns.any(|nulls| (nulls.as_primitive::<Int64Type>().values().iter()).any(|&n| n > 0))
        };
        let unknown = facts.into_iter().enumerate().filter(has_nulls);
        Ok(unknown.map(|(_, fact)| fact).collect())
    }
}

/// A value that decides what becomes of each of some rows. Where it is NULL, the row is passed over.
struct Use {
    rows: Arc<LogicalPlan>,
    value: Expr,
}

/// The conditions that the query's author wrote.
fn conditions(plan: &LogicalPlan) -> PlanResult<Vec<Use>> {
    let mut uses = Vec::new();
    plan.apply_with_subqueries(|plan| {
        match plan {
            _ if is_ours(plan) => return Ok(TreeNodeRecursion::Jump),
            LogicalPlan::RecursiveQuery(_) => return Ok(TreeNodeRecursion::Jump),
            LogicalPlan::Filter(filter) => {
                let parts = split_conjunction(&filter.predicate).into_iter();
                let condition = conjunction(parts.filter(|part| is_plain(part)).cloned());
                let rows = filter.input.clone();
                uses.extend(condition.map(|value| Use { rows, value }));
            }
            LogicalPlan::Join(join) => uses.extend(join_condition(join)?),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(uses)
}

/// What `on` asks of the pairs whose keys match.
fn join_condition(join: &Join) -> PlanResult<Option<Use>> {
    let is_key = |part: &Expr| {
        matches!(part, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
            if left.any_column_refs() && right.any_column_refs())
    };
    let parts = join.filter.iter().flat_map(split_conjunction);
    let (keys, tests): (Vec<_>, Vec<_>) =
        (parts.filter(|part| is_plain(part)).cloned()).partition(is_key);
    let Some(value) = conjunction(tests) else {
        return Ok(None);
    };
    let (left, right) = (join.left.clone(), LogicalPlan::clone(&join.right));
    let keys = keys.into_iter().chain([lit(true)]);
    let pairs = LogicalPlanBuilder::from(left).join_on(right, JoinType::Inner, keys)?;
    let rows = pairs.build()?.into();
    Ok(Some(Use { rows, value }))
}

/// What an aggregate reads: its `filter`, and its arguments in the rows that pass.
fn operands(aggregation: &Aggregate, aggregate: &Expr) -> PlanResult<Vec<Use>> {
    let Expr::AggregateFunction(AggregateFunction { func, params }) = aggregate else {
        return Ok(Vec::new());
    };
    let (mut rows, mut uses) = (aggregation.input.clone(), Vec::new());
    if let Some(condition) = params.filter.as_deref() {
        let passing = LogicalPlanBuilder::from(rows.clone()).filter(condition.clone())?;
        let (rows, value) = (
            replace(&mut rows, passing.build()?.into()),
            condition.clone(),
        );
        uses.push(Use { rows, value });
    }
    // To count a column is to ask how often it is known.
    for argument in params.args.iter().filter(|_| func.name() != "count") {
        let (rows, value) = (rows.clone(), argument.clone());
        uses.push(Use { rows, value });
    }
    uses.retain(|used| is_plain(&used.value));
    Ok(uses)
}

/// Whether it can be tested for NULL by itself.
fn is_plain(expr: &Expr) -> bool {
    let needs_more = |part: &Expr| {
        Ok(matches!(
            part,
            Expr::Exists(_)
                | Expr::InSubquery(_)
                | Expr::SetComparison(_)
                | Expr::OuterReferenceColumn(..)
        ))
    };
    expr.exists(needs_more).is_ok_and(|needs| !needs)
}

/// A plan that counts the NULLs of each column, in the rows where `value` is NULL.
fn count_nulls(rows: Arc<LogicalPlan>, value: Expr, columns: Vec<Expr>) -> PlanResult<LogicalPlan> {
    let known: Vec<_> = columns.into_iter().map(count).collect();
    let nulls = known.iter().map(|known| count(lit(1)) - known.clone());
    let nulls: Vec<_> = nulls.collect();
    LogicalPlanBuilder::from(rows)
        .filter(value.is_null())?
        .aggregate(Vec::<Expr>::new(), known.into_iter().chain([count(lit(1))]))?
        .project(nulls)?
        .build()
}
