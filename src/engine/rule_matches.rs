//! The rows of all rules together, which `findings` ranks.

use arrow::datatypes::DataType::{self, Float64, Int64, Utf8View};
use datafusion::common::{ScalarValue, plan_datafusion_err, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union, cast, lit};

use super::access::is_query;
use super::catalog::Catalog;
use super::message::{explain, suggestion};
use super::parse;
use crate::rules::Rule;

pub const NAME: &str = "_rule_matches";

const REQUIRED: [&str; 2] = ["function_id", "evidence"];
const COLUMNS: [(&str, DataType); 10] = [
    ("function_id", Int64),
    ("evidence", Utf8View),
    ("suggestion", Utf8View),
    ("bottleneck", Utf8View),
    ("confidence", Utf8View),
    ("cost", Float64),
    ("impact_pct", Float64),
    ("pc", Int64),
    ("source_file", Utf8View),
    ("line", Int64),
];

tokio::task_local! {
    /// Set while a rule is planned.
    static IN_RULE: ();
}

pub async fn plan(catalog: &Catalog, rules: &[Rule]) -> Result<LogicalPlan> {
    if IN_RULE.try_get().is_ok() {
        return plan_err!("a rule cannot read `findings`, which is made of the rules");
    }
    let mut plans = Vec::new();
    for rule in rules {
        let named = |error| plan_datafusion_err!("{}: {}", rule.origin, explain(error));
        let plan = IN_RULE.scope((), plan_rule(catalog, rule)).await;
        plans.push(plan.map_err(named)?.into());
    }
    Union::try_new_with_loose_types(plans).map(LogicalPlan::Union)
}

async fn plan_rule(catalog: &Catalog, rule: &Rule) -> Result<LogicalPlan> {
    let statements = parse(&rule.sql)?;
    let Ok([statement]) = <[_; 1]>::try_from(statements) else {
        return plan_err!("a rule is one `select`");
    };
    let plan = catalog.plan(statement).await?;
    if !is_query(&plan) {
        return plan_err!("a rule is one `select`");
    }
    let given = plan.schema().columns();
    let find = |name: &str| given.iter().find(|column| column.name == name);
    if let Some(missing) = REQUIRED.iter().find(|name| find(name).is_none()) {
        return plan_err!("a rule must select `{missing}`");
    }
    let names = COLUMNS.map(|(name, _)| name);
    if let Some(extra) = given.iter().find(|it| !names.contains(&it.name.as_str())) {
        let hint = Some(suggestion(&extra.name, names)).filter(|hint| !hint.is_empty());
        let hint = hint.unwrap_or(format!("; it takes {}", names.join(", ")));
        return plan_err!("a rule has no column `{}`{hint}", extra.name);
    }
    let columns = COLUMNS.map(|(name, data_type)| {
        let value = find(name).map_or(lit(ScalarValue::Null), |it| Expr::Column(it.clone()));
        cast(value, data_type).alias(name)
    });
    let name = cast(lit(&rule.name), Utf8View).alias("rule");
    (LogicalPlanBuilder::from(plan).project(columns.into_iter().chain([name])))?.build()
}
