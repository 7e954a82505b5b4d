//! The rows of all rules together, which `findings` ranks.

use arrow::datatypes::DataType::{self, Float64, Int64, Utf8View};
use datafusion::common::{ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union, cast, col, lit};

use super::access::is_query;
use super::message::explain;
use super::spelling::suggestion;
use super::{parse, rewrite};
use crate::error::Error;
use crate::rules::Rule;

pub const NAME: &str = "_rule_matches";
/// Those of the rules about launches alone, which also judge kernels that were not matched.
pub const OF_LAUNCHES: &str = "_launch_matches";
pub const NEEDS: &str = "_rule_needs";

const REQUIRED: [&str; 2] = ["function_id", "evidence"];
const COLUMNS: [(&str, DataType); 13] = [
    ("function_id", Int64),
    ("first_launch_id", Int64),
    ("evidence", Utf8View),
    ("suggestion", Utf8View),
    ("triton_suggestion", Utf8View),
    ("inductor_suggestion", Utf8View),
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

pub async fn plan(state: &SessionState, rules: &[Rule]) -> Result<LogicalPlan> {
    if IN_RULE.try_get().is_ok() {
        return plan_err!("a rule cannot read `findings`, which is made of the rules");
    }
    let mut plans = Vec::new();
    for rule in rules {
        let named = |error| Error::Query(format!("{}: {}", rule.origin, explain(error)));
        let plan = IN_RULE.scope((), plan_rule(state, rule)).await;
        plans.push(plan.map_err(named)?.into());
    }
    Union::try_new_with_loose_types(plans).map(LogicalPlan::Union)
}

/// Each rule, with the columns of `unknowns` that keep it from looking.
pub fn needs(rules: &[Rule]) -> Result<LogicalPlan> {
    let mut rows = Vec::new();
    for rule in rules.iter().filter(|it| !it.is_about_launches()) {
        let text = |text: &str| lit(ScalarValue::Utf8View(Some(text.to_owned())));
        rows.push(vec![text(&rule.name), text(&rule.needs()?.join(" "))]);
    }
    let names = [col("column1").alias("rule"), col("column2").alias("needs")];
    LogicalPlanBuilder::values(rows)?.project(names)?.build()
}

async fn plan_rule(state: &SessionState, rule: &Rule) -> Result<LogicalPlan> {
    let statements = parse(&rule.sql)?;
    let Ok([statement]) = <[_; 1]>::try_from(statements) else {
        return plan_err!("a rule is one `select`");
    };
    let plan = rewrite::plan(state, statement).await?;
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
