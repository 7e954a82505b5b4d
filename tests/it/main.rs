//! The only integration binary, since each one links the engine again.

mod advise;
mod bad_input;
mod diff;
mod docs;
mod export;
mod flow;
mod gate;
mod harmless;
mod layers;
mod limits;
mod loads;
mod mutations;
mod occupancy;
mod page;
mod predictions;
mod ptx;
mod pushdown;
mod repl;
mod reports;
mod sass;
mod schema;
mod size;
mod slt;
mod sql_command;
mod support;
mod vendor;
