//! The only integration binary, since each one links the engine again.

mod advise;
mod diff;
mod flow;
mod gate;
mod loads;
mod occupancy;
mod predictions;
mod repl;
mod bad_input;
mod pushdown;
mod reports;
mod sass;
mod schema;
mod size;
mod slt;
mod sql_command;
mod support;
mod vendor;
