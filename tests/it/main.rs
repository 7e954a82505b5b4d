//! The only integration binary, since each one links the engine again.

mod flow;
mod reports;
mod schema;
mod slt;
mod support;
