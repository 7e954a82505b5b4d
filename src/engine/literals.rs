//! A literal that a column can never hold would match nothing, in silence. It is respelled if its
//! meaning is plain (`'sm90'`, `'HIGH'`, `device = 'B300'`), and refused if not.

use std::sync::Mutex;

use arrow::array::StringArray;
use arrow::compute::{ilike, like};
use datafusion::common::{ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator, lit};

use super::domain::Domain;
use super::spelling::suggestion;
use super::{Scope, ordering};
use crate::arch::{Device, Target};
use crate::rules;
use crate::sync::lock;

/// Mends the literals that `expr` itself compares with a column.
pub fn mend(
    expr: &mut Expr,
    domain_of: &dyn Fn(&Expr) -> Option<Domain>,
    scope: &Mutex<Scope>,
) -> Result<()> {
    use Operator::{Eq, IsDistinctFrom, IsNotDistinctFrom, NotEq};
    let (column, mut literals, is_range): (&Expr, Vec<&mut Expr>, _) = match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if ordering::is_range(*op)
                || matches!(op, Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom) =>
        {
            let (column, literal) = match left.as_literal() {
                Some(_) => (right, left),
                None => (left, right),
            };
            (column, vec![literal], ordering::is_range(*op))
        }
        Expr::InList(test) => (&test.expr, test.list.iter_mut().collect(), false),
        Expr::Between(test) => (&test.expr, vec![&mut test.low, &mut test.high], true),
        Expr::Case(case) => {
            let Some(column) = &case.expr else {
                return Ok(());
            };
            let arms = case.when_then_expr.iter_mut();
            (column, arms.map(|(when, _)| &mut **when).collect(), false)
        }
        Expr::Like(test) => {
            return domain_of(&test.expr).map_or(Ok(()), |it| check_pattern(test, &it, scope));
        }
        _ => return Ok(()),
    };
    literals.retain(|literal| literal.as_literal().is_some());
    let Some(domain) = literals.first().and_then(|_| domain_of(column)) else {
        return Ok(());
    };
    for literal in literals {
        mend_number(literal, column, &domain, is_range)?;
        let Some(given) = text(literal) else {
            continue;
        };
        let mut domain = &domain;
        if is_range {
            match domain {
                Domain::OneOf(_) => {
                    return plan_err!(
                        "`{column}` would be compared as text; list its values with `in (…)`"
                    );
                }
                // A bound need not be a GPU that exists.
                Domain::Device if given.parse::<Target>().is_ok() => domain = &Domain::Target,
                Domain::Target | Domain::Device => {}
                _ => continue,
            }
        }
        match respell(given, domain, values(domain, scope)?) {
            Ok(meant) => *literal = lit(meant),
            Err(hint) => return plan_err!("`{column}` is never '{given}'{hint}"),
        }
    }
    Ok(())
}

/// Beside a number, the column itself would be cast to one, which fails.
fn mend_number(literal: &mut Expr, column: &Expr, domain: &Domain, is_range: bool) -> Result<()> {
    let (given, whole) = match literal.as_literal() {
        Some(&ScalarValue::Int64(Some(number))) => (number.to_string(), Some(number)),
        Some(ScalarValue::Float64(Some(number))) => (format!("{number:?}"), None),
        _ => return Ok(()),
    };
    match (domain, whole) {
        // 90 may stand for sm_90 alone, or for sm_90a too.
        (Domain::Target, _) => {
            let sm = given.parse::<Target>().map_or(90, |it| it.sm);
            let number = match column {
                Expr::Column(it) if it.name == "arch" => "sm".to_owned(),
                _ => format!("arch_sm({column})"),
            };
            return plan_err!(
                "`{column}` is text; compare it with 'sm_{sm}' for that one target, or compare `{number}` \
                 with {sm} for all of that number"
            );
        }
        (Domain::Version, Some(major)) if is_range => *literal = lit(major as f64),
        (Domain::Version, None) | (Domain::SassOpcode | Domain::PtxOpcode, _) => {}
        _ => *literal = lit(given),
    }
    Ok(())
}

fn text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

/// Every value of a domain that is a short list.
fn values(domain: &Domain, scope: &Mutex<Scope>) -> Result<Vec<String>> {
    Ok(match domain {
        Domain::OneOf(values) => values.iter().map(ToString::to_string).collect(),
        Domain::Rule => {
            let rules = rules::all(&lock(scope).rules)?;
            rules.into_iter().map(|rule| rule.name).collect()
        }
        _ => Vec::new(),
    })
}

/// The value as the column spells it, or else what to write instead.
fn respell(given: &str, domain: &Domain, values: Vec<String>) -> Result<String, String> {
    let device = || given.parse::<Device>().map_err(|why| format!(": {why}"));
    match domain {
        Domain::Target => match given.parse::<Target>() {
            Ok(target) => Ok(target.to_string()),
            Err(_) if device().is_ok() => Err(format!(
                "; `loads where device = '{given}'` has what that GPU runs, and \
                 device_arch('{given}') is its architecture"
            )),
            Err(_) => Err("; write a target such as 'sm_90', 'sm_100f' or 'compute_80'".into()),
        },
        Domain::Device => Ok(Target::sass(device()?.limits.sm).to_string()),
        Domain::Product => match device()?.gpu {
            Some(_) => Ok(device()?.to_string()),
            None => Err("; it is a product's name, such as 'H100'".into()),
        },
        Domain::Version => match given.split_once('.') {
            Some((major, minor)) if [major, minor].iter().all(|it| it.parse::<u32>().is_ok()) => {
                Ok(given.into())
            }
            _ => Err("; write a major and a minor number, such as '12.8'".into()),
        },
        Domain::SassOpcode | Domain::PtxOpcode => match in_its_case(given, domain) {
            ref whole if let Some((opcode, rest)) = whole.split_once('.') => Err(format!(
                "; write `opcode = '{opcode}' and modifiers = '{rest}'`, or use `like` to allow other modifiers too"
            )),
            opcode if opcode.contains(['%', '*', ' ']) => Err("; for a pattern, use `like`".into()),
            opcode => Ok(opcode),
        },
        Domain::Rule | Domain::OneOf(_) => {
            let exact = values.iter().find(|value| *value == given);
            let meant = exact.or_else(|| values.iter().find(|it| it.eq_ignore_ascii_case(given)));
            meant.cloned().ok_or_else(|| {
                let hint = suggestion(given, values.iter().map(String::as_str));
                format!("; it is one of {}{hint}", values.join(", "))
            })
        }
    }
}

fn in_its_case(opcode: &str, domain: &Domain) -> String {
    match domain {
        Domain::PtxOpcode => opcode.to_lowercase(),
        _ => opcode.to_uppercase(),
    }
}

/// Refuses a `like` pattern that no value can match.
fn check_pattern(test: &mut Like, domain: &Domain, scope: &Mutex<Scope>) -> Result<()> {
    let (column, Some(pattern)) = (&test.expr, text(&test.pattern)) else {
        return Ok(());
    };
    let hint = match domain {
        Domain::SassOpcode | Domain::PtxOpcode if pattern.contains('.') => {
            "what follows the first dot is in `modifiers`".to_owned()
        }
        Domain::SassOpcode | Domain::PtxOpcode => {
            *test.pattern = lit(in_its_case(pattern, domain));
            return Ok(());
        }
        Domain::Target | Domain::Device | Domain::Rule | Domain::OneOf(_) => {
            let (values, hint) = match values(domain, scope)? {
                listed if listed.is_empty() => (targets(), "such as sm_90a".to_owned()),
                listed => (listed.clone(), format!("one of {}", listed.join(", "))),
            };
            let matching = if test.case_insensitive { ilike } else { like };
            let matched = matching(
                &StringArray::from(values),
                &StringArray::new_scalar(pattern),
            )?;
            if matched.true_count() > 0 {
                return Ok(());
            }
            format!("it is {hint}")
        }
        _ => return Ok(()),
    };
    plan_err!("`{column}` is never like '{pattern}'; {hint}")
}

/// Every target that there is, and many that may come.
fn targets() -> Vec<String> {
    let of_number = |sm| {
        ["sm", "compute", "lto"].map(|form| ["", "a", "f"].map(|end| format!("{form}_{sm}{end}")))
    };
    (10..200).flat_map(of_number).flatten().collect()
}
