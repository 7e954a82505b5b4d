//! Mends or refuses the SQL that DataFusion would reject for no good reason, or answer wrongly.

use std::ops::ControlFlow::{self, Break, Continue};

use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, ScalarUDF};
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{
    AccessExpr, Distinct, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
    JoinConstraint, JoinOperator, OrderByKind, Query, ReplaceSelectElement, ReplaceSelectItem,
    Select, SelectFlavor, SelectItem, TableFactor, TableWithJoins, Value, VisitMut, VisitorMut,
};

use super::duckdb::DuckDb;
use super::headings::Headings;
use super::message::blame_alias;
use super::table_calls::TableCalls;
use crate::error::Error;

pub async fn plan(
    state: &SessionState,
    mut statement: Statement,
) -> datafusion::error::Result<LogicalPlan> {
    let functions = crate::functions::functions();
    let mut headings = Headings::default();
    visit(&mut statement, &mut headings)?;
    visit(&mut statement, &mut TableCalls(state))?;
    visit(&mut statement, &mut Rewriter { functions })?;
    visit(&mut statement, &mut DuckDb)?;
    (state.statement_to_plan(statement).await).map_err(|it| blame_alias(it, &headings.aliases))
}

pub(super) fn visit(
    statement: &mut Statement,
    visitor: &mut impl VisitorMut<Break = String>,
) -> Result<(), Error> {
    let outcome = match statement {
        Statement::Statement(statement) => statement.visit(visitor),
        Statement::Explain(explain) => return visit(&mut explain.statement, visitor),
        Statement::CopyTo(copy) => match &mut copy.source {
            CopyToSource::Query(query) => query.visit(visitor),
            CopyToSource::Relation(_) => return Ok(()),
        },
        _ => return Ok(()),
    };
    outcome
        .break_value()
        .map_or(Ok(()), |why| Err(Error::Query(why)))
}

struct Rewriter<'a> {
    functions: &'a [ScalarUDF],
}

impl VisitorMut for Rewriter<'_> {
    type Break = String;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<String> {
        number_distinct_keys(query);
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<String> {
        // A bare `from kernels` would give rows with no columns.
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.projection = vec![SelectItem::Wildcard(Default::default())];
            select.flavor = SelectFlavor::Standard;
        }
        select.from.iter().try_for_each(refuse_lossy_joins)?;
        keep_left_keys(select)
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<String> {
        match factor {
            TableFactor::NestedJoin {
                table_with_joins, ..
            } => refuse_lossy_joins(table_with_joins),
            _ => Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<String> {
        match expr {
            Expr::Value(literal) => return hex_as_integer(&mut literal.value),
            Expr::Function(call) => return self.place_named_arguments(call),
            Expr::CompoundFieldAccess { root, access_chain }
                if matches!(**root, Expr::Function(_)) =>
            {
                access_chain.iter_mut().for_each(quote_field_name);
            }
            _ => {}
        }
        Continue(())
    }
}

impl Rewriter<'_> {
    /// DataFusion does not let a named argument skip an optional one, so gaps become NULL.
    fn place_named_arguments(&self, call: &mut Function) -> ControlFlow<String> {
        let function = call.name.to_string().to_lowercase();
        let ours = self.functions.iter().find(|ours| ours.name() == function);
        let names = ours.and_then(|ours| ours.signature().parameter_names.as_deref());
        let (Some(names), FunctionArguments::List(list)) = (names, &mut call.args) else {
            return Continue(());
        };
        let placed = place_arguments(&function, names, std::mem::take(&mut list.args))?;
        let null = || FunctionArgExpr::Expr(Expr::value(Value::Null));
        let unnamed = |value: Option<_>| FunctionArg::Unnamed(value.unwrap_or_else(null));
        list.args = placed.into_iter().map(unnamed).collect();
        Continue(())
    }
}

/// The value of each parameter, in order, up to the last that is given.
pub(super) fn place_arguments(
    function: &str,
    names: &[String],
    given: Vec<FunctionArg>,
) -> ControlFlow<String, Vec<Option<FunctionArgExpr>>> {
    let mut placed = Vec::new();
    for (position, argument) in given.into_iter().enumerate() {
        let (position, value) = match argument {
            FunctionArg::Unnamed(value) => (position, value),
            FunctionArg::Named { name, arg, .. }
            | FunctionArg::ExprNamed {
                name: Expr::Identifier(name),
                arg,
                ..
            } => {
                let is_it = |known: &String| known.eq_ignore_ascii_case(&name.value);
                let Some(position) = names.iter().position(is_it) else {
                    let names = names.join(", ");
                    return Break(format!(
                        "{function} has no argument `{name}`; it takes {names}"
                    ));
                };
                (position, arg)
            }
            FunctionArg::ExprNamed { name, .. } => {
                return Break(format!("`{name}` is not an argument's name"));
            }
        };
        placed.resize(placed.len().max(position + 1), None);
        if placed[position].replace(value).is_some() {
            let nth = position + 1;
            return Break(format!("argument {nth} of {function} is given twice"));
        }
    }
    Continue(placed)
}

/// `select distinct f(x) … order by f(x)` would be refused, as if `f(x)` were not selected.
fn number_distinct_keys(query: &mut Query) {
    let order = query.order_by.as_mut().map(|it| &mut it.kind);
    let (Some(select), Some(OrderByKind::Expressions(keys))) = (query.body.as_select(), order)
    else {
        return;
    };
    if select.distinct != Some(Distinct::Distinct) {
        return;
    }
    // Past a `*`, positions are not known.
    let selected = select.projection.iter().map_while(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    });
    for key in keys {
        if !matches!(key.expr, Expr::Identifier(_) | Expr::Value(_))
            && let Some(place) = selected.clone().position(|it| *it == key.expr)
        {
            key.expr = Expr::value(Value::Number((place + 1).to_string(), false));
        }
    }
}

/// `0x10` would be a binary string, which no address or flag can be compared with.
fn hex_as_integer(value: &mut Value) -> ControlFlow<String> {
    if let Value::HexStringLiteral(digits) = value {
        match i64::from_str_radix(digits, 16) {
            Ok(number) => *value = Value::Number(number.to_string(), false),
            Err(_) => {
                return Break(format!("0x{digits} is not a 64-bit signed integer"));
            }
        }
    }
    Continue(())
}

/// `f(x).field` is implemented only as `f(x).'field'`.
fn quote_field_name(access: &mut AccessExpr) {
    if let AccessExpr::Dot(field) = access
        && let Expr::Identifier(name) = field
    {
        *field = Expr::value(Value::SingleQuotedString(name.value.clone()));
    }
}

/// These give NULL for the shared column on one side's rows (apache/datafusion issue 22881).
fn refuse_lossy_joins(tables: &TableWithJoins) -> ControlFlow<String> {
    use JoinConstraint::{Natural, Using};
    use JoinOperator::{FullOuter, Right, RightOuter};
    let is_lossy = |operator: &JoinOperator| matches!(operator, FullOuter(on) | Right(on) | RightOuter(on) if matches!(on, Using(_) | Natural));
    if tables.joins.iter().any(|it| is_lossy(&it.join_operator)) {
        let why = "a full or right join with `using` or `natural` would lose keys; \
             join `on a.key = b.key` and select `coalesce(a.key, b.key)`";
        return Break(why.to_owned());
    }
    Continue(())
}

/// For a column that a left join shares, `*` takes the table whose name sorts first, and so may give NULL.
fn keep_left_keys(select: &mut Select) -> ControlFlow<String> {
    let name = |factor: &TableFactor| match factor {
        TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. }
            if alias.is_some() =>
        {
            Some(alias.as_ref()?.name.value.to_lowercase())
        }
        TableFactor::Table { name, .. } => {
            Some(name.to_string().to_lowercase()).filter(|it| !it.contains(['.', '"']))
        }
        _ => None,
    };
    let mut keys = Vec::<Option<Ident>>::new();
    for tables in &select.from {
        let mut left = vec![name(&tables.relation)];
        for join in &tables.joins {
            let right = name(&join.relation);
            let is_safe = left.iter().all(|left| left.is_some() && *left < right);
            match &join.join_operator {
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) if !is_safe => match on {
                    JoinConstraint::Using(columns) => {
                        keys.extend(columns.iter().map(|it| it.0.last()?.as_ident().cloned()))
                    }
                    JoinConstraint::Natural => keys.push(None),
                    _ => {}
                },
                _ => {}
            }
            left.push(right);
        }
    }
    for item in &mut select.projection {
        let SelectItem::Wildcard(options) = item else {
            continue;
        };
        for key in &keys {
            let Some(key) = key else {
                return Break(
                    "`*` over a natural left join would lose keys; join with `using`".into(),
                );
            };
            let none = ReplaceSelectItem { items: Vec::new() };
            let replaced = &mut options.opt_replace.get_or_insert(none).items;
            if replaced.iter().all(|it| it.column_name != *key) {
                replaced.push(Box::new(ReplaceSelectElement {
                    expr: Expr::Identifier(key.clone()),
                    column_name: key.clone(),
                    as_keyword: true,
                }));
            }
        }
    }
    Continue(())
}
