//! Gives values to a query's `$name` parameters.
//!
//! Each becomes a literal in the text, found by the SQL tokenizer. So a value can never turn into
//! SQL, table functions see constants, and what `--show-sql` prints is exactly what runs.

use std::ops::Range;
use std::str::FromStr;

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::Query;
use crate::error::Error;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(String),
}

impl Value {
    pub(super) fn parse(text: &str, sql_type: &str) -> Result<Self, String> {
        let value = match sql_type {
            "bigint" => match text.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16).ok().map(Self::Int),
                None => text.parse().ok().map(Self::Int),
            },
            "double" => text
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .map(Self::Float),
            "boolean" => text.to_lowercase().parse().ok().map(Self::Bool),
            _ => Some(Self::Text(text.to_owned())),
        };
        value.ok_or_else(|| format!("`{text}` is not a {sql_type}"))
    }

    /// For a parameter with no declared type.
    fn guess(text: &str) -> Self {
        let mut readings = ["bigint", "double", "boolean"]
            .into_iter()
            .flat_map(|sql_type| Self::parse(text, sql_type));
        readings
            .next()
            .unwrap_or_else(|| Self::Text(text.to_owned()))
    }

    pub fn literal(&self, sql_type: &str) -> String {
        match self {
            Self::Null => format!("cast(null as {sql_type})"),
            // `1-$n` must not become a comment.
            Self::Int(number @ ..0) => format!("({number})"),
            Self::Float(number) if number.is_sign_negative() => format!("({number:?})"),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Bool(truth) => truth.to_string(),
            Self::Text(text) => quote(text),
        }
    }
}

/// Text as a SQL string literal.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// `NAME=VALUE`, as a flag takes it.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub value: String,
}

impl FromStr for Argument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text
            .split_once('=')
            .filter(|(name, _)| !name.is_empty())
            .ok_or("expected NAME=VALUE")?;
        let (name, value) = (name.to_owned(), value.to_owned());
        Ok(Self { name, value })
    }
}

impl Query {
    /// Whether its text uses `$name`.
    pub fn takes(&self, name: &str) -> bool {
        let name = name.replace('-', "_");
        placeholders(&self.text)
            .iter()
            .any(|(used, _)| *used == name)
    }
}

/// A query and the values of its parameters.
#[derive(Clone, Debug)]
pub struct Call {
    pub query: Query,
    arguments: Vec<Argument>,
}

impl Call {
    pub fn new(query: Query) -> Self {
        let arguments = Vec::new();
        Self { query, arguments }
    }

    pub fn stock(name: &str) -> Result<Self, Error> {
        Query::stock(name).map(Self::new)
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let (name, value) = (name.replace('-', "_"), value.to_string());
        self.arguments.push(Argument { name, value });
        self
    }

    /// `None` leaves the parameter at its default.
    pub fn with_optional(self, name: &str, value: Option<impl ToString>) -> Self {
        value
            .into_iter()
            .fold(self, |call, value| call.with(name, value))
    }

    pub fn with_all(self, arguments: &[Argument]) -> Self {
        arguments
            .iter()
            .fold(self, |call, given| call.with(&given.name, &given.value))
    }

    /// The query's text with every parameter replaced by its value, and no longer declared.
    pub fn sql(&self) -> Result<String, Error> {
        let text = &self.query.text;
        let used = placeholders(text);
        if let Some(unknown) = self
            .arguments
            .iter()
            .find(|given| used.iter().all(|(name, _)| *name != given.name))
        {
            let mut known: Vec<_> = used.iter().map(|(name, _)| name.as_str()).collect();
            known.sort_unstable();
            known.dedup();
            let known = if known.is_empty() {
                "none".to_owned()
            } else {
                known.join(", ")
            };
            return Err(self.query.error(format!(
                "no parameter `{}`; the query takes {known}",
                unknown.name
            )));
        }
        let (mut sql, mut copied) = (String::new(), 0);
        for (name, range) in used {
            sql += &text[copied..range.start];
            // Straight after a quote or a word, a literal would join it or take it as a prefix.
            if sql.ends_with(|last: char| last.is_alphanumeric() || "'&".contains(last)) {
                sql.push(' ');
            }
            sql += &self.literal(&name).map_err(|why| self.query.error(why))?;
            copied = range.end;
        }
        Ok(without_declarations(&(sql + &text[copied..])))
    }

    fn literal(&self, name: &str) -> Result<String, String> {
        let param = self.query.params.iter().find(|param| param.name == name);
        let value = match (
            self.arguments.iter().rfind(|given| given.name == name),
            param,
        ) {
            (Some(given), Some(param)) => Value::parse(&given.value, &param.sql_type)
                .map_err(|why| format!("parameter `{name}`: {why}"))?,
            (Some(given), None) => Value::guess(&given.value),
            (None, param) => (param.and_then(|param| param.default.clone())).ok_or_else(|| {
                let doc = param.map_or("", |param| &param.doc);
                format!("parameter `{name}` needs a value: --param {name}=VALUE\n{doc}")
                    .trim_end()
                    .to_owned()
            })?,
        };
        Ok(value.literal(param.map_or("text", |param| &param.sql_type)))
    }
}

fn without_declarations(sql: &str) -> String {
    let mut in_header = true;
    let is_kept = |line: &&str| {
        let comment = line.trim().strip_prefix("--");
        in_header &= comment.is_some() || line.trim().is_empty();
        !(in_header && comment.is_some_and(|comment| comment.trim_start().starts_with("param: ")))
    };
    sql.split_inclusive('\n').filter(is_kept).collect()
}

/// The name and bytes of each `$name`. Text that cannot be tokenized is left for the parser to refuse.
pub(super) fn placeholders(text: &str) -> Vec<(String, Range<usize>)> {
    if !text.contains('$') {
        return Vec::new();
    }
    let line_starts: Vec<_> = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect();
    let offset = |Location { line, column }| {
        let start = *line_starts.get(line as usize - 1)?;
        Some(start + text[start..].char_indices().nth(column as usize - 1)?.0)
    };
    let tokens = Tokenizer::new(&GenericDialect, text)
        .tokenize_with_location()
        .unwrap_or_default();
    let named = tokens.into_iter().filter_map(|token| {
        let Token::Placeholder(written) = &token.token else {
            return None;
        };
        // `$1` belongs to a prepared statement.
        let name = written
            .strip_prefix('$')
            .filter(|name| name.starts_with(|first: char| !first.is_ascii_digit()))?;
        let start = offset(token.span.start)?;
        Some((name.to_owned(), start..start + written.len()))
    });
    named.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(text: &str) -> Call {
        Call::new(Query::parse("q", text).unwrap())
    }

    #[test]
    fn values_stay_values() {
        let bound = call("select 'é $a', $a, 1-$n -- $b\n, E$a")
            .with("a", "x'; drop --")
            .with("n", -2);
        assert_eq!(
            bound.sql().unwrap(),
            "select 'é $a', 'x''; drop --', 1-(-2) -- $b\n, E$a"
        );
    }

    #[test]
    fn declared_types_and_defaults_apply() {
        let query = call(
            "-- param: a text\n-- param: b double = 2\n-- param: c bigint = null\nselect $a, $b, $c",
        );
        assert!(
            query
                .clone()
                .with("a", 7)
                .sql()
                .unwrap()
                .ends_with("select '7', 2.0, cast(null as bigint)")
        );
        assert_eq!(
            query.sql().unwrap_err().to_string(),
            "q: parameter `a` needs a value: --param a=VALUE"
        );
        assert_eq!(
            query.with("d", 1).sql().unwrap_err().to_string(),
            "q: no parameter `d`; the query takes a, b, c"
        );
    }
}
