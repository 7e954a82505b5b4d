//! One of our tables with the uncertainties that its tags declare, and a row for each kernel that it may lack.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result, ScalarValue, plan_datafusion_err};
use datafusion::datasource::empty::EmptyTable;
use datafusion::datasource::provider_as_source;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableScan, ident, lit};

use super::value::{Uncertainty, only_if};
use super::widen::{Wide, Widener};
use crate::engine::{parse, quote};
use crate::schema::{self, TableDef, TagKind};

const NO_REASON: &str = "cast(null as text)";

/// Makes each of our tables and views a bare scan, since its tags speak for what lies beneath.
pub fn cut(plan: LogicalPlan) -> Result<LogicalPlan> {
    let cut = plan.transform_down_with_subqueries(|node| {
        let name = match &node {
            LogicalPlan::TableScan(scan) => Some(&scan.table_name),
            LogicalPlan::SubqueryAlias(alias) if is_ours(&node) => Some(&alias.alias),
            _ => None,
        };
        let Some(name) = name.filter(|name| schema::table(name.table()).is_some()) else {
            return Ok(Transformed::no(node));
        };
        let rows = provider_as_source(Arc::new(EmptyTable::new(node.schema().inner().clone())));
        (LogicalPlanBuilder::scan(name.clone(), rows, None)?.build()).map(Transformed::yes)
    });
    Ok(cut?.data)
}

/// A user's subquery may borrow the name of one of our tables.
fn is_ours(plan: &LogicalPlan) -> bool {
    let name_of = |plan: &LogicalPlan| match plan {
        LogicalPlan::SubqueryAlias(it) => schema::table(it.alias.table()),
        _ => None,
    };
    let given = plan.schema().fields().iter().map(|field| field.name());
    name_of(plan).is_some_and(|table| {
        let is_namesake =
            |below: &LogicalPlan| Ok(name_of(below).is_some_and(|it| it.name == table.name));
        given.eq(table.columns().iter().map(|it| &it.name))
            && plan.inputs()[0]
                .exists(is_namesake)
                .is_ok_and(|found| !found)
    })
}

impl Widener<'_> {
    /// Finds a condition that picks what was never recorded, such as a metric that no profile has.
    pub(super) fn probe_choice(&mut self, input: &LogicalPlan, condition: &Expr) -> Result<()> {
        let LogicalPlan::TableScan(scan) = input else {
            return Ok(());
        };
        let name = scan.table_name.table();
        for column in schema::table(name)
            .into_iter()
            .flat_map(|it| it.listed("chosen_by"))
        {
            let picks = |it: &&Expr| {
                it.any_column_refs() && it.column_refs().iter().all(|it| it.name == column)
            };
            for choice in split_conjunction(condition).into_iter().filter(picks) {
                let all = self
                    .connection
                    .plan(parse(&format!("select {column} from {name}"))?.remove(0))?;
                let why = format!("no input records the `{column}` that it asks for");
                let probe = (LogicalPlanBuilder::from(all)
                    .filter(unnormalize_col(choice.clone()))?)
                .aggregate([] as [Expr; 0], [count(lit(1)).alias("found")])?
                .filter(ident("found").eq(lit(0)))?;
                self.probes
                    .push(probe.project([lit(why).alias("reason")])?.build()?);
            }
        }
        Ok(())
    }

    /// An empty cell in a file of the user's, such as a limit, is as unknown as a NULL of ours.
    pub(super) fn data_file(&mut self, scan: &LogicalPlan) -> Result<Wide> {
        let columns = scan.schema().columns();
        let uncertainty = |column: &Column| {
            let why = format!(
                "`{}` is empty in a row of a file that the gate reads",
                column.name
            );
            let why = lit(ScalarValue::Utf8View(Some(why)));
            Uncertainty {
                null: only_if(Expr::from(column.clone()).is_null(), Some(why)),
                ..Uncertainty::default()
            }
        };
        let uncertainties = columns.iter().map(uncertainty).collect();
        let exprs = columns.into_iter().map(Expr::from).collect();
        self.project(scan.clone(), exprs, uncertainties, Uncertainty::default())
    }

    pub(super) fn table(&mut self, table: &TableDef, scan: &TableScan) -> Result<Wide> {
        let fields = scan.projected_schema.fields();
        let columns: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
        self.needs_machine_code |= table.needs_machine_code(&columns);
        self.needs_rows.extend(table.listed("needs_rows"));

        let gaps = gaps(table);
        // Each column of the result, as it is in the table's own rows and in those for its gaps.
        let mut selected = vec![[
            NO_REASON.to_owned(),
            "reason".to_owned(),
            "_absent".to_owned(),
        ]];
        let mut uncertainties = Vec::new();
        for column in &columns {
            let is_known = gaps.as_ref().is_none_or(|(source, _)| {
                (schema::is_function_key(column) || *column == "rule") && source.has_column(column)
            });
            let name = format!("\"{column}\"");
            selected.push([
                name.clone(),
                if is_known { &name } else { "null" }.to_owned(),
                name,
            ]);
            let mut uncertainty = Uncertainty {
                most: table.most(column),
                ..Uncertainty::default()
            };
            for (nth, (part, reason)) in uncertainty
                .parts()
                .into_iter()
                .zip(reasons(table, column))
                .enumerate()
            {
                // A gap's NULL is not one that the query could have meant.
                let in_gap = (!is_known && nth > 0).then_some("reason");
                if reason.is_some() || in_gap.is_some() {
                    let name = format!("_{column}_{nth}");
                    *part = Some(ident(&name));
                    selected.push([
                        reason.unwrap_or(NO_REASON.into()),
                        in_gap.unwrap_or(NO_REASON).into(),
                        name,
                    ]);
                }
            }
            uncertainties.push(uncertainty);
        }
        let select = |side: usize| {
            let items = selected
                .iter()
                .map(|it| format!("{} as {}", it[side], it[2]));
            format!("select {}", Vec::from_iter(items).join(", "))
        };
        let mut sql = format!(
            "{} from {}",
            select(0),
            with_causes(table, scan.table_name.table(), &columns)
        );
        if let Some((_, rows)) = &gaps {
            sql += &format!(
                " union all {} from {rows} where reason is not null",
                select(1)
            );
        }
        let statement = parse(&sql)?.into_iter().next();
        let plan = self
            .connection
            .plan(statement.ok_or_else(|| plan_datafusion_err!("no SQL"))?)?;
        let row = Uncertainty::new(gaps.map(|_| ident("_absent")), None);
        let named = |(table, field): (Option<&_>, &arrow::datatypes::FieldRef)| -> Expr {
            ident(field.name()).alias_qualified(table.cloned(), field.name())
        };
        self.project(
            plan,
            scan.projected_schema.iter().map(named).collect(),
            uncertainties,
            row,
        )
    }
}

/// The SQL for the three parts of a column's uncertainty.
fn reasons(table: &TableDef, column: &str) -> [Option<String>; 3] {
    let declared = |kinds: &[TagKind]| {
        let tags = table
            .tags_of(column)
            .filter(|tag| kinds.contains(&tag.kind));
        Vec::from_iter(tags.map(|tag| tag.reasons.to_owned()))
    };
    let first = |test: &str, reasons: Vec<String>| {
        let list = Some(reasons.join(", ")).filter(|list| !list.is_empty())?;
        Some(format!(
            "case when {test} then coalesce({list}, {NO_REASON}) end"
        ))
    };
    let usual = table.reason_for_null(column);
    // Where NULL means none, that too can be an estimate.
    let has_value = usual
        .as_ref()
        .map_or("true".to_owned(), |_| format!("\"{column}\" is not null"));
    let mut for_null = declared(&[TagKind::Unknown]);
    if let Some(usual) = usual {
        for_null.extend(declared(&[
            TagKind::Estimate,
            TagKind::AtLeast,
            TagKind::AtMost,
        ]));
        for_null.push(quote(&usual));
    }
    [
        first(&format!("\"{column}\" is null"), for_null),
        first(&has_value, declared(&[TagKind::Estimate, TagKind::AtLeast])),
        first(&has_value, declared(&[TagKind::Estimate, TagKind::AtMost])),
    ]
}

/// The table under its name, which has any arguments, with the columns of `unknowns` that the reasons for these columns use.
fn with_causes(table: &TableDef, name: &str, columns: &[&str]) -> String {
    let tags = || columns.iter().flat_map(|column| table.tags_of(column));
    let used =
        schema::causes().filter(|(name, _)| tags().any(|tag| tag.causes().any(|it| it == *name)));
    let used: String = used
        .map(|(name, formula)| format!(", {formula} as {name}"))
        .collect();
    let name = format!("\"{}\"", name.replace('"', "\"\""));
    match table.name {
        _ if used.is_empty() => name,
        "kernels" => format!("(select *{used} from kernels)"),
        _ => format!(
            "{name} left join (select function_id as _id{used} from kernels) on _id = function_id"
        ),
    }
}

/// The kernels for which it may lack rows, each with a `reason`, and the table that they come from.
fn gaps(table: &TableDef) -> Option<(&'static TableDef, String)> {
    let tag = table.tags().iter().find(|tag| tag.kind == TagKind::Lacks)?;
    let causes = tag.names.join(", ");
    Some(match schema::table(&causes) {
        Some(source) => (source, causes),
        None => {
            let rows =
                format!("(select *, coalesce({causes}, {NO_REASON}) as reason from unknowns)");
            (schema::table("unknowns")?, rows)
        }
    })
}
