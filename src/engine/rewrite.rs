//! Mends or refuses the SQL that DataFusion would reject for no good reason, or answer wrongly.

use std::ops::ControlFlow;

use datafusion::logical_expr::ScalarUDF;
use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{
    AccessExpr, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, JoinConstraint,
    JoinOperator, Select, SelectFlavor, SelectItem, TableFactor, TableWithJoins, Value, VisitMut,
    VisitorMut,
};

use crate::error::Error;

pub fn rewrite(statement: &mut Statement, functions: &[ScalarUDF]) -> Result<(), Error> {
    let mut rewriter = Rewriter { functions };
    let outcome = match statement {
        Statement::Statement(statement) => statement.visit(&mut rewriter),
        Statement::Explain(explain) => return rewrite(&mut explain.statement, functions),
        Statement::CopyTo(copy) => match &mut copy.source {
            CopyToSource::Query(query) => query.visit(&mut rewriter),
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

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<String> {
        // A bare `from kernels` would give rows with no columns.
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.projection = vec![SelectItem::Wildcard(Default::default())];
            select.flavor = SelectFlavor::Standard;
        }
        select.from.iter().try_for_each(refuse_lossy_joins)
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<String> {
        match factor {
            TableFactor::NestedJoin {
                table_with_joins, ..
            } => refuse_lossy_joins(table_with_joins),
            _ => ControlFlow::Continue(()),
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
        ControlFlow::Continue(())
    }
}

impl Rewriter<'_> {
    /// DataFusion does not let a named argument skip an optional one, so gaps become NULL.
    fn place_named_arguments(&self, call: &mut Function) -> ControlFlow<String> {
        let function = call.name.to_string().to_lowercase();
        let ours = self.functions.iter().find(|ours| ours.name() == function);
        let names = ours.and_then(|ours| ours.signature().parameter_names.as_deref());
        let (Some(names), FunctionArguments::List(list)) = (names, &mut call.args) else {
            return ControlFlow::Continue(());
        };
        let mut placed = Vec::new();
        for (position, argument) in std::mem::take(&mut list.args).into_iter().enumerate() {
            let (position, value) = match argument {
                FunctionArg::Unnamed(value) => (position, value),
                FunctionArg::Named { name, arg, .. }
                | FunctionArg::ExprNamed {
                    name: Expr::Identifier(name),
                    arg,
                    ..
                } => {
                    match names
                        .iter()
                        .position(|known| known.eq_ignore_ascii_case(&name.value))
                    {
                        Some(position) => (position, arg),
                        None => {
                            return ControlFlow::Break(format!(
                                "{function} has no argument `{name}`; it takes {}",
                                names.join(", ")
                            ));
                        }
                    }
                }
                FunctionArg::ExprNamed { name, .. } => {
                    return ControlFlow::Break(format!("`{name}` is not an argument's name"));
                }
            };
            placed.resize(placed.len().max(position + 1), None);
            if placed[position].replace(value).is_some() {
                return ControlFlow::Break(format!(
                    "argument {} of {function} is given twice",
                    position + 1
                ));
            }
        }
        let null = || FunctionArgExpr::Expr(Expr::value(Value::Null));
        list.args = placed
            .into_iter()
            .map(|value| FunctionArg::Unnamed(value.unwrap_or_else(null)))
            .collect();
        ControlFlow::Continue(())
    }
}

/// `0x10` would be a binary string, which no address or flag can be compared with.
fn hex_as_integer(value: &mut Value) -> ControlFlow<String> {
    if let Value::HexStringLiteral(digits) = value {
        match i64::from_str_radix(digits, 16) {
            Ok(number) => *value = Value::Number(number.to_string(), false),
            Err(_) => {
                return ControlFlow::Break(format!("0x{digits} is not a 64-bit signed integer"));
            }
        }
    }
    ControlFlow::Continue(())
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
    match tables
        .joins
        .iter()
        .any(|join| is_lossy(&join.join_operator))
    {
        true => ControlFlow::Break(
            "a full or right join with `using` or `natural` would lose keys; \
             join `on a.key = b.key` and select `coalesce(a.key, b.key)`"
                .to_owned(),
        ),
        false => ControlFlow::Continue(()),
    }
}
