//! Makes SQL mean what it means in DuckDB, or refuses it where DataFusion would silently differ.

use std::mem::replace;
use std::ops::ControlFlow::{self, Break, Continue};

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, GroupByExpr, Ident, JoinConstraint, JoinOperator, ObjectName, OrderByExpr,
    OrderByKind, OrderByOptions, OrderBySort, Query, Select, SelectItem, SetExpr, SetOperator,
    SetQuantifier, TableFactor, UnaryOperator, Value, VisitorMut, visit_expressions,
};

use super::arithmetic::{COUNTED, FRACTION, NOT_A_LIST, ROUNDED, WHOLE};

/// DuckDB's names for functions that DataFusion has under another.
const SYNONYMS: [(&str, &str); 7] = [
    ("approx_count_distinct", "approx_distinct"),
    ("first", "first_value"),
    ("last", "last_value"),
    ("list", "array_agg"),
    ("regexp_matches", "regexp_like"),
    ("sign", "signum"),
    ("string_split", "string_to_array"),
];

pub struct DuckDb;

impl VisitorMut for DuckDb {
    type Break = String;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<String> {
        refuse_ambiguous_order(query)?;
        refuse_bag_operations(&query.body)
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<String> {
        use JoinOperator::{Inner, Join, Left, LeftOuter};
        for join in select.from.iter().flat_map(|from| &from.joins) {
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) = &join.join_operator
                && matches!(on, JoinConstraint::None)
            {
                return Break(
                    "a join needs `on` or `using`; for all pairs, write `cross join`".into(),
                );
            }
        }
        for item in &select.projection {
            // `1_000` is read as `1 as _000`.
            if let SelectItem::ExprWithAlias { alias, .. } = item
                && is_digit_group(alias)
            {
                return Break(format!("write the number before `{alias}` without `_`"));
            }
        }
        Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<String> {
        match factor {
            TableFactor::Table { sample, .. } | TableFactor::Derived { sample, .. }
                if sample.is_some() =>
            {
                Break("sampling is not supported; write `order by random() limit N`".into())
            }
            _ => Continue(()),
        }
    }

    fn pre_visit_order_by_expr(&mut self, key: &mut OrderByExpr) -> ControlFlow<String> {
        match text(&key.expr) {
            Some(text) => Break(format!(
                "`order by '{text}'` sorts nothing; name a column without quotes"
            )),
            None => Continue(()),
        }
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<String> {
        match expr {
            Expr::BinaryOp { op, .. } if *op == BinaryOperator::BitwiseXor => {
                return Break("`^` is ambiguous; write power(a, b) or xor(a, b)".into());
            }
            Expr::BinaryOp { op, .. } if *op == BinaryOperator::DuckIntegerDivide => {
                *op = BinaryOperator::Divide;
                *expr = marked(take(expr), WHOLE);
            }
            Expr::SimilarTo { .. } => {
                return Break(
                    "`similar to` is ambiguous; write `like`, or `~` for a regular expression"
                        .into(),
                );
            }
            Expr::Like {
                pattern,
                escape_char: None,
                ..
            }
            | Expr::ILike {
                pattern,
                escape_char: None,
                ..
            } => {
                if let Some(given) = text(pattern) {
                    **pattern = quoted(&with_plain_backslashes(given));
                }
            }
            Expr::Substring {
                substring_from: Some(start),
                ..
            } if matches!(
                **start,
                Expr::UnaryOp {
                    op: UnaryOperator::Minus,
                    ..
                }
            ) =>
            {
                return Break("`substr` does not count from the end; write right(text, n)".into());
            }
            Expr::Cast {
                expr, data_type, ..
            } if is_integer(data_type) => {
                **expr = marked(take(expr), ROUNDED);
            }
            Expr::Ceil { expr, .. } => **expr = marked(take(expr), FRACTION),
            Expr::Function(call) => {
                if let Some(replacement) = mend_call(call)? {
                    *expr = replacement;
                }
            }
            _ => {}
        }
        Continue(())
    }
}

/// Within an expression of `order by`, DuckDB prefers a column to an alias of its name, and DataFusion the alias.
fn refuse_ambiguous_order(query: &Query) -> ControlFlow<String> {
    let order = query.order_by.as_ref().map(|it| &it.kind);
    let (Some(select), Some(OrderByKind::Expressions(keys))) = (query.body.as_select(), order)
    else {
        return Continue(());
    };
    let uses =
        |expr: &Expr, name: &Ident| !matches!(expr, Expr::Identifier(_)) && mentions(expr, name);
    for item in &select.projection {
        if let SelectItem::ExprWithAlias { expr, alias } = item
            && matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty())
            && uses(expr, alias)
            && keys.iter().any(|key| uses(&key.expr, alias))
        {
            return Break(format!(
                "in `order by`, `{alias}` may be the column or the alias; rename the alias"
            ));
        }
    }
    Continue(())
}

/// DataFusion plans these as joins, which do not count duplicates.
fn refuse_bag_operations(set: &SetExpr) -> ControlFlow<String> {
    let SetExpr::SetOperation {
        left,
        op,
        set_quantifier,
        right,
    } = set
    else {
        return Continue(());
    };
    if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
        let op = op.to_string().to_lowercase();
        return Break(format!(
            "`{op} all` is not supported; write `{op}`, and to count duplicates select \
             `row_number() over (partition by …)` on both sides"
        ));
    }
    refuse_bag_operations(left)?;
    refuse_bag_operations(right)
}

/// Changes a call in place, or gives an operation to put in its place.
fn mend_call(call: &mut Function) -> ControlFlow<String, Option<Expr>> {
    let name = call.name.to_string().to_lowercase();
    let named = |name: &str| ObjectName::from(vec![Ident::new(name)]);
    let FunctionArguments::List(list) = &mut call.args else {
        return Continue(None);
    };
    let argument = |value| FunctionArg::Unnamed(FunctionArgExpr::Expr(value));
    let values = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    });
    let values: Vec<_> = values.collect::<Option<_>>().unwrap_or_default();
    let nested = |value: &Expr| Expr::Nested(value.clone().into());
    match (name.as_str(), &values[..], extreme(&name)) {
        (_, &[value, key], Some(sort)) if call.over.is_none() => {
            let known = [value, key].map(|it| Expr::IsNotNull(nested(it).into()));
            let conditions = known.into_iter().chain(call.filter.as_deref().map(nested));
            let filter = conditions.reduce(|all, next| binary(all, BinaryOperator::And, next));
            let first = OrderByExpr {
                expr: key.clone(),
                options: OrderByOptions {
                    sort: Some(sort),
                    nulls_first: None,
                },
                with_fill: None,
            };
            match list.clauses.first_mut() {
                Some(FunctionArgumentClause::OrderBy(ties)) => ties.insert(0, first),
                _ => (list.clauses).push(FunctionArgumentClause::OrderBy(vec![first])),
            }
            list.args.pop();
            (call.name, call.filter) = (named("first_value"), filter.map(Box::new));
        }
        (_, _, Some(_)) => {
            return Break(format!(
                "{name} takes a value and a key, and no window; for one, write \
                 `first_value(value) over (… order by key)`"
            ));
        }
        ("xor", &[a, b], _) => {
            return Continue(Some(binary(
                nested(a),
                BinaryOperator::BitwiseXor,
                nested(b),
            )));
        }
        ("length" | "len", &[text], _) => {
            list.args = vec![argument(marked(text.clone(), NOT_A_LIST))];
            call.name = named("length");
        }
        ("round", &[value, ..], _) => {
            list.args[0] = argument(marked(value.clone(), FRACTION));
        }
        ("sum" | "avg", &[value], _) => list.args[0] = argument(marked(value.clone(), COUNTED)),
        ("string_agg", [_], _) => list.args.push(argument(quoted(","))),
        ("list_sort" | "array_sort", [_] | [_, _], _) => {
            let defaults = ["ASC", "NULLS LAST"].into_iter().skip(values.len() - 1);
            (list.args).extend(defaults.map(|word| argument(quoted(word))));
        }
        _ => {
            if let Some((_, ours)) = SYNONYMS.iter().find(|(theirs, _)| *theirs == name) {
                call.name = named(ours);
            }
        }
    }
    Continue(None)
}

/// For `arg_max` and its kin, the order that puts the wanted row first.
fn extreme(function: &str) -> Option<OrderBySort> {
    match function {
        "arg_max" | "argmax" | "max_by" => Some(OrderBySort::Desc),
        "arg_min" | "argmin" | "min_by" => Some(OrderBySort::Asc),
        _ => None,
    }
}

pub(super) fn mentions(expr: &Expr, name: &Ident) -> bool {
    let find = |it: &Expr| match it {
        Expr::Identifier(it) if it == name => Break(()),
        _ => Continue(()),
    };
    visit_expressions(expr, find).is_break()
}

fn is_digit_group(alias: &Ident) -> bool {
    let digits = alias.value.strip_prefix('_').filter(|rest| rest.len() > 2);
    alias.quote_style.is_none()
        && digits.is_some_and(|it| it.replace('_', "").parse::<u64>().is_ok())
}

fn is_integer(data_type: &DataType) -> bool {
    let name = data_type.to_string();
    let word = name.split([' ', '(']).next().unwrap_or_default();
    [
        "TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT", "INT2", "INT4", "INT8",
    ]
    .contains(&word)
}

/// A backslash that escapes nothing stands for itself, as in `'%\src%'`. DataFusion would drop it.
fn with_plain_backslashes(pattern: &str) -> String {
    let (mut mended, mut rest) = (String::new(), pattern.chars().peekable());
    while let Some(next) = rest.next() {
        mended.push(next);
        if next == '\\' {
            mended.push(rest.next_if(|it| r"\_%".contains(*it)).unwrap_or('\\'));
        }
    }
    mended
}

fn text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(literal) if let Value::SingleQuotedString(text) = &literal.value => Some(text),
        _ => None,
    }
}

fn quoted(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

pub(super) fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    let (left, right) = (left.into(), right.into());
    Expr::BinaryOp { left, op, right }
}

fn marked(operand: Expr, mark: &str) -> Expr {
    let mark = BinaryOperator::Custom(mark.into());
    binary(Expr::Nested(operand.into()), mark, Expr::value(Value::Null))
}

fn take(expr: &mut Expr) -> Expr {
    replace(expr, Expr::value(Value::Null))
}
