//! Follows the domains of columns from our tables through a plan.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use datafusion::common::Column;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{DdlStatement, Distinct, Expr, LogicalPlan};
use datafusion::optimizer::AnalyzerRule;

use super::domain::Domain;
use super::{Scope, literals, ordering};
use crate::schema::{self, TableDef};
use crate::sync::lock;

/// Functions that give one of the values of their first argument.
const PICKERS: [&str; 7] = [
    "min",
    "max",
    "first_value",
    "last_value",
    "any_value",
    "lag",
    "lead",
];

/// Checks the literals that a plan compares with such columns, and puts those columns in order.
#[derive(Debug)]
pub struct Domains {
    scope: Arc<Mutex<Scope>>,
    /// By table and column, for the tables that statements made of ours.
    pub(super) created: Mutex<HashMap<String, HashMap<String, Domain>>>,
}

impl Domains {
    pub fn new(scope: Arc<Mutex<Scope>>) -> Self {
        let created = Mutex::default();
        Self { scope, created }
    }

    /// Takes note of a statement that is about to make or change a table.
    pub fn note_table(&self, plan: &LogicalPlan) {
        let (table, columns) = match plan {
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(made)) => {
                let fields = made.input.schema().fields().iter().enumerate();
                let columns = fields.filter_map(|(place, field)| {
                    Some((field.name().clone(), self.at(place, &made.input)?))
                });
                (&made.name, columns.collect())
            }
            LogicalPlan::Ddl(DdlStatement::DropTable(dropped)) => {
                return drop(lock(&self.created).remove(dropped.name.table()));
            }
            LogicalPlan::Ddl(DdlStatement::CreateExternalTable(made)) => {
                (&made.name, HashMap::new())
            }
            LogicalPlan::Dml(change) => (&change.table_name, HashMap::new()),
            _ => return,
        };
        lock(&self.created).insert(table.table().to_owned(), columns);
    }

    /// That of an expression of a node with these inputs.
    pub fn of(&self, expr: &Expr, inputs: &[&LogicalPlan]) -> Option<Domain> {
        let (function, arguments) = match expr {
            Expr::Column(column) => return self.named(column, inputs),
            Expr::Alias(alias) => return self.of(&alias.expr, inputs),
            Expr::Cast(cast) if cast.field.data_type().is_string() => {
                return self.of(&cast.expr, inputs);
            }
            Expr::ScalarSubquery(query) => return self.at(0, &query.subquery),
            Expr::ScalarFunction(call) => (call.name(), &call.args),
            Expr::AggregateFunction(call) => (call.func.name(), &call.params.args),
            Expr::WindowFunction(call) => (call.fun.name(), &call.params.args),
            _ => return None,
        };
        match (function, &arguments[..]) {
            ("device_arch", _) => Some(Domain::Device),
            ("coalesce", _) => common(arguments.iter().map(|it| self.of(it, inputs))),
            (_, [value]) if PICKERS.contains(&function) => self.of(value, inputs),
            _ => None,
        }
    }

    fn named(&self, column: &Column, plans: &[&LogicalPlan]) -> Option<Domain> {
        let place_in = |plan: &LogicalPlan| plan.schema().maybe_index_of_column(column);
        (plans.iter()).find_map(|plan| self.at(place_in(plan)?, plan))
    }

    fn at(&self, place: usize, plan: &LogicalPlan) -> Option<Domain> {
        let (qualifier, field) = plan.schema().qualified_field(place);
        if !field.data_type().is_string() {
            return None;
        }
        let inputs = plan.inputs();
        let after = |exprs: &[Expr]| {
            let first = plan.schema().fields().len() - exprs.len();
            self.of(&exprs[place.checked_sub(first)?], &inputs)
        };
        let passed_on = || self.named(&Column::from((qualifier, field)), &inputs);
        match plan {
            LogicalPlan::TableScan(scan) => {
                match lock(&self.created).get(scan.table_name.table()) {
                    Some(own) => own.get(field.name()).cloned(),
                    None => Domain::declared(schema::table(scan.table_name.table())?, field.name()),
                }
            }
            LogicalPlan::SubqueryAlias(alias) => match schema::table(alias.alias.table()) {
                // A user's subquery may borrow a table's name.
                Some(table) if has_columns_of(table, plan) => Domain::declared(table, field.name()),
                _ => self.at(place, &alias.input),
            },
            LogicalPlan::Union(_) => common(inputs.iter().map(|input| self.at(place, input))),
            LogicalPlan::Projection(projection) => after(&projection.expr),
            LogicalPlan::Distinct(Distinct::On(on)) => after(&on.select_expr),
            LogicalPlan::Aggregate(aggregate) => after(&aggregate.aggr_expr).or_else(passed_on),
            LogicalPlan::Window(window) => after(&window.window_expr).or_else(passed_on),
            LogicalPlan::RecursiveQuery(_) => None,
            _ => passed_on(),
        }
    }
}

fn has_columns_of(table: &TableDef, plan: &LogicalPlan) -> bool {
    let given = plan.schema().fields().iter().map(|field| field.name());
    given.eq(table.columns().iter().map(|column| &column.name))
}

fn common(mut domains: impl Iterator<Item = Option<Domain>>) -> Option<Domain> {
    let first = domains.next()??;
    domains
        .all(|other| other.as_ref() == Some(&first))
        .then_some(first)
}

impl AnalyzerRule for Domains {
    fn name(&self) -> &str {
        "domains"
    }

    /// From the top down, so that the columns beneath a node are still as they were written.
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let mended = plan.transform_down_with_subqueries(|node| {
            let inputs: Vec<_> = node.inputs().into_iter().cloned().collect();
            let inputs: Vec<_> = inputs.iter().collect();
            let domain = |expr: &Expr| self.of(expr, &inputs);
            let names = NamePreserver::new(&node);
            let node = ordering::mend_node(node, &domain)?;
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                let mended = expr.transform_up(|mut part| {
                    literals::mend(&mut part, &domain, &self.scope)?;
                    Ok(Transformed::yes(ordering::mend(part, &domain)))
                })?;
                Ok(mended.update_data(|expr| name.restore(expr)))
            })
        });
        Ok(mended?.data)
    }
}
