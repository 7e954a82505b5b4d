//! Runs SQL: sessions, their catalogs, and guards against DataFusion's silent wrong answers.

mod arithmetic;
mod catalog;
mod database;
mod interrupt;
mod message;
mod relaunch;
mod rewrite;
mod rows;
mod rule_matches;
mod scope;
mod session;
mod shared_scans;
mod statement;
mod undecided;

pub use message::suggestion;
pub use rows::{RowStream, Rows};
pub use scope::{ArchPattern, Scope};
pub use session::{Access, Session};
pub use statement::{Statement, parse};
