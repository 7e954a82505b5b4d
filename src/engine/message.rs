//! DataFusion's errors, said in the user's terms.

use std::collections::HashSet;

use datafusion::common::{Column, SchemaError};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;

use super::spelling::{nearest, suggestion};
use super::wording::{plain, rephrased, reworded, with_sql_types};
use crate::arch::Target;
use crate::error::Error;
use crate::functions::functions;
use crate::schema;

/// Functions of other dialects, and what does their job.
const FOREIGN: [(&str, &str); 7] = [
    ("count_if countif", "count(*) filter (where condition)"),
    ("if iif iff", "case when condition then a else b end"),
    ("group_concat listagg", "string_agg(text, ',')"),
    ("printf format", "concat(a, b) or round(x, digits)"),
    ("regexp_extract", "regexp_match(text, pattern)[1]"),
    ("quantile quantile_cont", "percentile_cont(x, fraction)"),
    ("hex", "to_hex(x)"),
];
const WINDOWS: &str = "row_number rank dense_rank percent_rank cume_dist ntile lag lead";

// Which engine runs the SQL is no part of the API.
#[doc(hidden)]
impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(error.into())
    }
}

pub fn explain(error: DataFusionError) -> Error {
    Error::Query(match error.find_root() {
        DataFusionError::External(cause) => match cause.downcast_ref() {
            Some(Error::Input { path, message }) => {
                let (path, message) = (path.clone(), message.clone());
                return Error::Input { path, message };
            }
            _ => cause.to_string(),
        },
        DataFusionError::SchemaError(cause, _) => wrong_name(cause),
        DataFusionError::SQL(cause, _) => match &**cause {
            ParserError::ParserError(why) | ParserError::TokenizerError(why) => {
                format!("syntax error: {}", rephrased(why).as_ref().unwrap_or(why))
            }
            ParserError::RecursionLimitExceeded => "the SQL is nested too deeply".into(),
        },
        DataFusionError::Plan(why) => (unknown_table(why))
            .or_else(|| unknown_function(why))
            .or_else(|| wrong_arguments(why))
            .unwrap_or_else(|| reworded(why)),
        DataFusionError::NotImplemented(what) => rephrased(what).unwrap_or_else(|| {
            let what = what.strip_prefix("Unsupported ").unwrap_or(what);
            format!("not supported: {}", reworded(what))
        }),
        DataFusionError::Internal(why) => {
            rephrased(why).unwrap_or_else(|| format!("this query cannot be run: {}", reworded(why)))
        }
        DataFusionError::ResourcesExhausted(why) if why.contains("disk") => {
            "the query needs too much temporary disk space; select fewer rows or columns".into()
        }
        DataFusionError::ResourcesExhausted(_) => {
            "the query needs more memory; raise --memory-limit, or select fewer rows or columns"
                .into()
        }
        other => reworded(&other.strip_backtrace()),
    })
}

/// DuckDB lets `where` and `select` use an alias of the same query.
pub fn blame_alias(error: DataFusionError, aliases: &HashSet<String>) -> DataFusionError {
    if let DataFusionError::SchemaError(cause, _) = error.find_root()
        && let SchemaError::FieldNotFound { field, .. } = &**cause
        && field.relation.is_none()
        && aliases.contains(&field.name)
    {
        let advice = "repeat its expression, or select it in a subquery";
        return Error::Query(format!("no column `{field}` here, only an alias; {advice}")).into();
    }
    error
}

fn wrong_name(cause: &SchemaError) -> String {
    match cause {
        SchemaError::FieldNotFound {
            field,
            valid_fields,
        } => {
            let hint = column_hint(&field.name, valid_fields);
            format!("no column `{}` here{hint}", field.flat_name())
        }
        SchemaError::AmbiguousReference { field } => {
            let name = &field.name;
            format!("`{name}` is ambiguous; write TABLE.{name}, or rename one with `as`")
        }
        SchemaError::DuplicateQualifiedField { qualifier, name } => format!(
            "`{qualifier}.{name}` is there twice; give each table or column a name of its own with `as`"
        ),
        SchemaError::DuplicateUnqualifiedField { name } => {
            format!("two columns are called `{name}`; rename one with `as`")
        }
    }
}

fn column_hint(name: &str, valid: &[Column]) -> String {
    let owners = |column: &str| {
        let tables = schema::tables().iter().filter(|it| it.has_column(column));
        Vec::from_iter(tables.map(|it| it.name)).join(", ")
    };
    if let Some(elsewhere) = valid.iter().find(|valid| valid.name == name) {
        return format!("; did you mean `{}`?", elsewhere.flat_name());
    }
    if let Some(other) = valid.iter().find(|it| it.name.to_lowercase() == name) {
        return format!("; a name with capitals needs quotes: \"{}\"", other.name);
    }
    if name.parse::<Target>().is_ok() {
        return format!("; text goes in single quotes, as in '{name}'");
    }
    let near = suggestion(name, valid.iter().map(|valid| valid.name.as_str()));
    let all = (schema::tables().iter()).flat_map(|table| table.columns());
    match nearest(name, all.map(|column| column.name.as_str())) {
        Some(same) if same == name => format!("; it is in {}{near}", owners(name)),
        _ if !near.is_empty() => near,
        Some(other) if name.len() > 3 => {
            format!("; did you mean `{other}`, which is in {}?", owners(other))
        }
        _ => "; `cuxray schema TABLE` lists the columns, and text goes in single quotes".into(),
    }
}

fn unknown_table(message: &str) -> Option<String> {
    let name = message
        .strip_prefix("table 'cuxray.")?
        .strip_suffix("' not found")?;
    let (catalog, table) = name.split_once('.')?;
    if catalog != schema::MAIN && schema::table(table).is_some() {
        return Some(format!(
            "nothing is attached as `{catalog}`; add `--attach {catalog}=INPUT`"
        ));
    }
    let hint = suggestion(table, schema::tables().iter().map(|table| table.name));
    let hint = if hint.is_empty() {
        "; `cuxray schema` lists the tables"
    } else {
        &hint
    };
    Some(format!("no table `{table}`{hint}"))
}

/// DataFusion names its nearest function, however far that is.
fn unknown_function(message: &str) -> Option<String> {
    let (name, closest) = (message.strip_prefix("Invalid function '")?)
        .strip_suffix("'?")?
        .split_once("'.\nDid you mean '")?;
    let is_among = |names: &str| names.split(' ').any(|it| it == name);
    if is_among(WINDOWS) {
        return Some(format!(
            "`{name}` needs a window; write `{name}(…) over (order by …)`"
        ));
    }
    let known = functions().iter().map(|ours| ours.name()).chain([closest]);
    let hint = match (
        FOREIGN.iter().find(|it| is_among(it.0)),
        nearest(name, known),
    ) {
        (Some((_, instead)), _) => format!("write {instead}"),
        (_, Some(near)) => format!("did you mean `{near}`?"),
        _ => "`cuxray schema` lists cuxray's own".into(),
    };
    Some(format!("no function `{name}`; {hint}"))
}

fn wrong_arguments(message: &str) -> Option<String> {
    let (why, rest) =
        message.split_once(". No function matches the given name and argument types '")?;
    let (call, rest) = rest.split_once(")'. You might need")?;
    let (name, given) = call.split_once('(')?;
    if functions().iter().any(|ours| ours.name() == name) {
        let why = why.split_once("failed with: ").map_or(why, |it| it.1);
        return Some(format!("in `{name}`: {}", plain(why)));
    }
    let given = with_sql_types(given);
    let hint = match name {
        "max" | "min" => "; it takes one column, and `greatest` and `least` take several".into(),
        "coalesce" | "greatest" | "least" | "nullif" | "nvl" if given.contains(',') => {
            "; its arguments need one type".into()
        }
        "make_array" => return Some(format!("a list's elements need one type, not {given}")),
        "array_element" => return Some(format!("`[…]` needs a list and a number, not {given}")),
        _ => signatures(rest, name),
    };
    Some(format!("`{name}` cannot take ({given}){hint}"))
}

/// `; write f(text) or f(number)`, if DataFusion's list of them comes to a few plain ones.
fn signatures(listing: &str, name: &str) -> String {
    let kind = |parameter: &str| {
        let types = parameter.rsplit(": ").next().unwrap_or(parameter);
        let has = |words: &[&str]| words.iter().any(|word| types.contains(word));
        match types {
            _ if has(&["Interval", "Duration", "Binary"]) => None,
            _ if has(&["Int", "Float", "Decimal", "Numeric"]) => Some("number"),
            _ if has(&["Utf8", "String"]) => Some("text"),
            "Boolean" => Some("condition"),
            "array" => Some("list"),
            "Any" | "element" => Some("value"),
            _ => None,
        }
    };
    let mut calls = Vec::new();
    for line in listing.lines().map(str::trim) {
        let list = (line.strip_prefix(name)).and_then(|it| it.strip_prefix('(')?.strip_suffix(')'));
        let kinds = list.and_then(|it| it.split(", ").map(kind).collect::<Option<Vec<_>>>());
        let call = kinds.map(|kinds| format!("{name}({})", kinds.join(", ")));
        calls.extend(call.filter(|it| !calls.contains(it)));
    }
    match calls.len() {
        1..=4 => format!("; write {}", calls.join(" or ")),
        _ => String::new(),
    }
}
