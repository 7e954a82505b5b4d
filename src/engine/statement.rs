//! Parses SQL text, and tells what a statement reads and does.

use datafusion::sql::parser::DFParserBuilder;
pub use datafusion::sql::parser::Statement;
use datafusion::sql::resolve::resolve_table_references;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::Tokenizer;

use super::depth::flatten;
use super::from_first::with_selects;
use super::message::explain;
use crate::error::Error;

/// Stock queries and generated gates nest more deeply than the parser allows by default.
const MAX_NESTING: usize = 200;
const MAX_SCRIPT_BYTES: usize = 8 << 20;
/// `1+1+1…` is a tree half as deep as its text is long, and dropping a tree is recursive.
const STACK_PER_BYTE: usize = 256;

/// The statements of a script, in order.
pub fn parse(script: &str) -> Result<Vec<Statement>, Error> {
    if script.len() > MAX_SCRIPT_BYTES {
        let most = MAX_SCRIPT_BYTES >> 20;
        return Err(Error::Query(format!("the SQL is longer than {most} MiB")));
    }
    let stack = (1 << 20) + script.len() * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let tokens = Tokenizer::new(&GenericDialect, script.trim_start_matches('\u{feff}'))
            .tokenize_with_location()
            .map_err(|error| explain(ParserError::from(error).into()))?;
        let mut statements = DFParserBuilder::new(with_selects(tokens))
            .with_recursion_limit(MAX_NESTING)
            .build()
            .and_then(|mut parser| parser.parse_statements())
            .map_err(explain)?;
        statements.iter_mut().try_for_each(flatten)?;
        Ok(statements.into())
    })
}

/// Text as a SQL string literal.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// What a statement does to later ones.
#[derive(PartialEq)]
pub enum Effect {
    /// It is a query.
    None,
    Creates(String),
    /// It changes a setting.
    Sets,
    Other,
}

impl Effect {
    pub fn of(statement: &Statement) -> Self {
        let creates = |name: &ast::ObjectName| {
            Self::Creates(name.to_string().replace('"', "").to_lowercase())
        };
        match statement {
            Statement::CreateExternalTable(table) => creates(&table.name),
            Statement::Reset(_) => Self::Sets,
            Statement::Statement(inner) => match &**inner {
                ast::Statement::Query(query) if matches!(query.body.as_select(), Some(it) if it.into.is_some()) => {
                    Self::Other
                }
                ast::Statement::Query(_) => Self::None,
                ast::Statement::CreateTable(table) => creates(&table.name),
                ast::Statement::CreateView(view) => creates(&view.name),
                ast::Statement::Set(_) if narrowing_query(statement).is_none() => Self::Sets,
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }
}

/// The unqualified tables that a statement names, without its own common table expressions.
pub fn tables_read(statement: &Statement) -> impl Iterator<Item = String> + use<> {
    let (tables, _) = resolve_table_references(statement, true).unwrap_or_default();
    (tables.into_iter().filter(|it| it.schema().is_none())).map(|it| it.table().to_owned())
}

/// The query of `set cuxray.functions = (QUERY)`.
pub(super) fn narrowing_query(statement: &Statement) -> Option<Statement> {
    if let Statement::Statement(statement) = statement
        && let ast::Statement::Set(ast::Set::SingleAssignment {
            variable, values, ..
        }) = &**statement
        && let [ast::Expr::Subquery(query)] = &values[..]
        && variable.to_string() == "cuxray.functions"
    {
        return Some(Statement::Statement(
            ast::Statement::Query(query.clone()).into(),
        ));
    }
    None
}
