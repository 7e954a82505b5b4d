//! Parses SQL text.

use datafusion::sql::parser::DFParserBuilder;
pub use datafusion::sql::parser::Statement;

use super::message::explain;
use crate::error::Error;

/// Stock queries and generated gates nest more deeply than the parser allows by default.
const MAX_NESTING: usize = 200;

/// The statements of a script, in order.
pub fn parse(script: &str) -> Result<Vec<Statement>, Error> {
    let parser = DFParserBuilder::new(script.trim_start_matches('\u{feff}'))
        .with_recursion_limit(MAX_NESTING);
    let statements = parser
        .build()
        .and_then(|mut parser| parser.parse_statements());
    statements.map(Vec::from).map_err(explain)
}
