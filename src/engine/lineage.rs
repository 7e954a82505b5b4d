//! Follows a column of a plan back to the facts about kernels that it is made of.

use std::collections::BTreeSet;

use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan};

use crate::schema;

#[derive(Default)]
pub struct Lineage {
    /// Nullable columns of `kernels`.
    pub facts: BTreeSet<String>,
    /// The aggregations on the way, each with the aggregate that was passed through.
    pub aggregates: Vec<(Aggregate, Expr)>,
}

impl Lineage {
    /// Of an expression over the rows of `input`.
    pub fn of(expr: &Expr, input: &LogicalPlan) -> Self {
        let mut lineage = Self::default();
        lineage.follow(expr, input);
        lineage
    }

    fn follow(&mut self, expr: &Expr, input: &LogicalPlan) {
        let _ = expr.apply(|part| {
            match part {
                Expr::Column(column) => self.follow_name(column, input),
                Expr::ScalarSubquery(query) => self.follow_place(0, &query.subquery),
                // These say what a NULL means.
                Expr::IsNull(_) | Expr::IsNotNull(_) => return Ok(TreeNodeRecursion::Jump),
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        });
    }

    fn follow_name(&mut self, column: &Column, plan: &LogicalPlan) {
        if let Some(place) = plan.schema().maybe_index_of_column(column) {
            self.follow_place(place, plan);
        }
    }

    fn follow_place(&mut self, place: usize, plan: &LogicalPlan) {
        let column = Column::from(plan.schema().qualified_field(place));
        let mut below = Self::default();
        match plan {
            _ if is_ours(plan) => {}
            LogicalPlan::Projection(projection) => {
                below.follow(&projection.expr[place], &projection.input);
            }
            LogicalPlan::Aggregate(aggregation) => below.follow_aggregation(place, aggregation),
            LogicalPlan::Window(window) if place >= window.input.schema().fields().len() => {
                let value = &window.window_expr[place - window.input.schema().fields().len()];
                below.follow(value, &window.input);
            }
            LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
                for input in plan.inputs() {
                    below.follow_place(place, input);
                }
            }
            _ => {
                for input in plan.inputs() {
                    below.follow_name(&column, input);
                }
            }
        }
        self.aggregates.extend(below.aggregates);
        match is_nullable_fact(&column.name) {
            true => self.facts.extend([column.name]),
            false => self.facts.extend(below.facts),
        }
    }

    fn follow_aggregation(&mut self, place: usize, aggregation: &Aggregate) {
        let keys = aggregation.schema.fields().len() - aggregation.aggr_expr.len();
        match place.checked_sub(keys) {
            Some(nth) => {
                let aggregate = aggregation.aggr_expr[nth].clone().unalias();
                self.aggregates.push((aggregation.clone(), aggregate));
            }
            None => {
                if let Some(key) = aggregation.group_expr.get(place) {
                    self.follow(key, &aggregation.input);
                }
            }
        }
    }
}

/// Whether the node stands for one of the tables or views in `schema/`.
pub fn is_ours(plan: &LogicalPlan) -> bool {
    let LogicalPlan::SubqueryAlias(alias) = plan else {
        return false;
    };
    // A user's subquery may borrow the name.
    let name = alias.alias.table();
    let is_namesake = |below: &LogicalPlan| {
        Ok(matches!(below, LogicalPlan::SubqueryAlias(it) if it.alias.table() == name))
    };
    let given = plan.schema().fields().iter().map(|field| field.name());
    schema::table(name).is_some_and(|table| given.eq(table.columns().iter().map(|it| &it.name)))
        && alias.input.exists(is_namesake).is_ok_and(|found| !found)
}

fn is_nullable_fact(name: &str) -> bool {
    let facts = schema::table("kernels").map_or(&[][..], |kernels| kernels.columns());
    name != "arch" && (facts.iter()).any(|fact| fact.is_nullable && fact.name == name)
}
