//! The only integration binary, since each one links the engine again.

mod advise;
mod diff;
mod flow;
mod gate;
mod loads;
mod occupancy;
mod predictions;
mod repl;
mod reports;
mod sass;
mod schema;
mod size;
mod slt;
mod support;
