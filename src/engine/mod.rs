//! Runs SQL: sessions, their catalogs, and guards against DataFusion's silent wrong answers.

mod access;
mod arithmetic;
mod catalog;
mod context;
mod database;
mod interrupt;
mod lineage;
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

pub use access::Access;
pub use catalog::MAIN;
pub use message::{explain, suggestion};
pub use rows::{RowStream, Rows};
pub use scope::{ArchPattern, SETTINGS, Scope};
pub use session::Session;
pub use statement::{Statement, parse};
