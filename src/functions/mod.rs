//! The SQL functions that cuxray adds to DataFusion's. None has state, so any session can use them.

mod arguments;
mod cliffs;
mod costs;
mod declaration;
mod load;
mod occupancy;
mod patterns;
#[cfg(test)]
mod tests;
mod text;

use std::sync::LazyLock;

use datafusion::logical_expr::ScalarUDF;

pub use patterns::Patterns;
pub use text::bar;

/// Every function, with its parameter names and documentation, in the order of the reference.
pub fn functions() -> &'static [ScalarUDF] {
    static ALL: LazyLock<Vec<ScalarUDF>> = LazyLock::new(|| {
        let find = |name: &str| {
            let modules = [
                occupancy::FUNCTIONS,
                cliffs::FUNCTIONS,
                costs::FUNCTIONS,
                load::FUNCTIONS,
                patterns::FUNCTIONS,
                text::FUNCTIONS,
            ];
            Some(modules.into_iter().flatten().find(|it| it.0 == name)?.1)
        };
        let mut all = Vec::new();
        for sql in include_str!("declarations.sql").split("\n\n").skip(1) {
            all.push(declaration::Function::parse(sql, find, &all).expect(sql));
        }
        all.into_iter().map(ScalarUDF::new_from_impl).collect()
    });
    &ALL
}
