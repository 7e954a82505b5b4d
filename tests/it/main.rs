//! The only integration binary, since each one links the engine again.

mod advise;
mod flow;
mod loads;
mod occupancy;
mod predictions;
mod reports;
mod sass;
mod schema;
mod slt;
mod support;
