//! The rules of a gate, compiled to SQL, and what becomes of the rows that they return.

mod baseline;
mod budget;
mod clause;
mod compile;
mod lock;
#[cfg(test)]
mod tests;
mod violation;
mod wording;

pub use baseline::Baseline;
pub use budget::{Budget, Parts};
pub use clause::Clause;
pub use compile::Selection;
pub use lock::UpdateLock;
pub use violation::{Status, Violation};

/// A query of which each row is a violation.
#[derive(Debug)]
pub struct Rule {
    /// What reports and baselines call it: a clause, or the name of a query.
    pub id: String,
    /// One sentence on what must hold.
    pub description: String,
    pub sql: String,
    /// The part of `sql` that decides which rows there are, to be examined for doubts.
    pub decisive_sql: String,
}

/// A short form, budget or baseline that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl From<serde_json::Error> for Invalid {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}
