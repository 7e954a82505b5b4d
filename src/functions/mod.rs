//! The SQL functions that cuxray adds to DataFusion's. None has state, so any session can use them.

mod arguments;
mod cliffs;
mod definition;
mod load;
mod occupancy;
#[cfg(test)]
mod tests;
mod text;

use datafusion::logical_expr::ScalarUDF;

/// Every function, with its parameter names and documentation, in the order of the reference.
pub fn functions() -> Vec<ScalarUDF> {
    [
        occupancy::DEFINITIONS,
        cliffs::DEFINITIONS,
        load::DEFINITIONS,
        text::DEFINITIONS,
    ]
    .into_iter()
    .flatten()
    .map(definition::Definition::to_udf)
    .collect()
}
