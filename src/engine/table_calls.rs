//! Tables that are called with arguments: `sequences(…)`, `read_csv(…)` and the name of a file.
//!
//! DataFusion's own table functions know no catalog, scope or named argument. So a call becomes the
//! name of a table, as `sequences["LDG",null]`, and the catalog reads the arguments from that.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;

use datafusion::common::DFSchema;
use datafusion::execution::SessionState;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast::{
    ExprWithAlias, FunctionArgExpr, Ident, ObjectNamePart, TableAlias, TableFactor, VisitorMut,
};

use super::data_files;
use super::rewrite::place_arguments;
use crate::schema;

pub type Arguments = Vec<Option<String>>;

/// What is called, and with what. Any other name has no arguments.
pub fn of_name(name: &str) -> (&str, Arguments) {
    let call = name.find('[').map(|at| name.split_at(at));
    let call = call.and_then(|(table, list)| Some((table, serde_json::from_str(list).ok()?)));
    call.unwrap_or((name, Vec::new()))
}

pub struct TableCalls<'a>(pub &'a SessionState);

impl VisitorMut for TableCalls<'_> {
    type Break = String;

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<String> {
        let TableFactor::Table {
            name, alias, args, ..
        } = factor
        else {
            return Continue(());
        };
        let Some(ObjectNamePart::Identifier(name)) = name.0.last_mut() else {
            return Continue(());
        };
        let lower = name.value.to_lowercase();
        let (table, arguments) = match (&mut *args, parameters(&lower)) {
            (Some(given), Some(names)) => {
                let mut placed = place_arguments(&lower, &names, std::mem::take(&mut given.args))?;
                if placed.len() > names.len() {
                    return Break(format!("{lower} takes only {}", names.join(" and ")));
                }
                placed.resize(names.len(), None);
                let texts = placed
                    .into_iter()
                    .map(|it| it.map_or(Some(None), |it| self.text(it)));
                let Some(texts) = texts.collect::<Option<Arguments>>() else {
                    return Break(format!(
                        "the arguments of {lower} are constant text, in single quotes"
                    ));
                };
                (lower.as_str(), texts)
            }
            (None, _) if name.quote_style == Some('\'') => match data_files::reader_of(&name.value)
            {
                Some(reader) => (reader, vec![Some(name.value.clone())]),
                None => return Continue(()),
            },
            _ => return Continue(()),
        };
        // As in DuckDB, a file's table is called after the file.
        let file = arguments[0].as_deref().filter(|_| args.is_none());
        let stem = file.and_then(|it| Some(Path::new(it).file_stem()?.to_str()?.to_lowercase()));
        let stem = stem.filter(|it| schema::table(it).is_none());
        alias.get_or_insert_with(|| TableAlias {
            explicit: true,
            name: Ident::with_quote('"', stem.as_deref().unwrap_or(table)),
            columns: Vec::new(),
            at: None,
        });
        *name = Ident::with_quote('"', format!("{table}{}", serde_json::json!(arguments)));
        *args = None;
        Continue(())
    }
}

fn parameters(table: &str) -> Option<Vec<String>> {
    let names = match schema::table(table) {
        Some(ours) => ours.listed("takes").map(String::from).collect(),
        None => Vec::from_iter(data_files::is_reader(table).then(|| "path".to_owned())),
    };
    Some(names).filter(|it| !it.is_empty())
}

impl TableCalls<'_> {
    /// The value of a constant expression, which may be NULL.
    fn text(&self, argument: FunctionArgExpr) -> Option<Option<String>> {
        let FunctionArgExpr::Expr(expr) = argument else {
            return None;
        };
        let none = DFSchema::empty();
        let expr = self
            .0
            .create_logical_expr_from_sql_expr(ExprWithAlias { expr, alias: None }, &none);
        let simplifier = ExprSimplifier::new(SimplifyContext::builder().build());
        let value = simplifier
            .simplify(simplifier.coerce(expr.ok()?, &none).ok()?)
            .ok()?;
        match value.as_literal()? {
            value if value.is_null() => Some(None),
            value => Some(value.try_as_str()?.map(String::from)),
        }
    }
}
