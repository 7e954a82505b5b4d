//! NVIDIA's compiler and assembler: where they are on this machine, and how they are run.

mod compile_commands;
mod nvcc;
mod options;
mod ptxas;
mod search;

pub use compile_commands::Recorded;
pub use nvcc::{compile, is_source};
pub use options::{Configuration, Job, check_flags, define_flag, join_flags, split_flags};
pub use ptxas::assemble;
pub use search::Tool;
