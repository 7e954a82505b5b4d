//! The only integration binary, since each one links the engine again.

mod schema;
mod slt;
mod support;
