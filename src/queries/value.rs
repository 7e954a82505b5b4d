//! Parameters in SQL text, and their values.

use std::ops::Range;
use std::str::FromStr;

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::{Param, Query};
use crate::engine::quote;

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// NULL.
    Null,
    /// A `bigint`.
    Int(i64),
    /// A `double`.
    Float(f64),
    /// A `boolean`.
    Bool(bool),
    /// A `text`.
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
    pub(super) fn guess(text: &str) -> Self {
        let mut readings = ["bigint", "double", "boolean"]
            .into_iter()
            .flat_map(|sql_type| Self::parse(text, sql_type));
        readings
            .next()
            .unwrap_or_else(|| Self::Text(text.to_owned()))
    }

    pub(crate) fn literal(&self, sql_type: &str) -> String {
        match self {
            Self::Null if sql_type.is_empty() => "null".into(),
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

/// `NAME=VALUE`, as a flag takes it.
#[derive(Clone, Debug)]
pub struct Argument {
    /// What comes before the `=`.
    pub name: String,
    /// What follows it.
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
    /// Gives a parameter the type of a value, unless it declares one, and NULL as its default.
    /// Any other value comes back as an argument.
    pub(crate) fn bind(&mut self, name: &str, value: &Value) -> Option<Argument> {
        let (sql_type, text) = match value {
            Value::Null => ("", None),
            Value::Int(number) => ("bigint", Some(number.to_string())),
            Value::Float(number) => ("double", Some(number.to_string())),
            Value::Bool(truth) => ("boolean", Some(truth.to_string())),
            Value::Text(text) => ("text", Some(text.clone())),
        };
        let (name, params) = (name.to_owned(), &mut self.params);
        match params.iter_mut().find(|it| it.name == name) {
            Some(declared) => declared.default = Some(Value::Null),
            None => params.push(Param {
                name: name.clone(),
                sql_type: sql_type.into(),
                default: Some(Value::Null),
                doc: String::new(),
            }),
        }
        text.map(|value| Argument { name, value })
    }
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
