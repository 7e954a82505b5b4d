//! What follows from a function's instructions: its control-flow graph, loops and live registers.

mod cfg;
mod graph;
mod guarded;
mod liveness;
mod loops;
mod registers;
#[cfg(test)]
mod testing;

pub use cfg::{Block, Cfg, Links};
pub use liveness::{Entry, Liveness, Peak};
pub use loops::{Loop, Loops};
pub use registers::{Condition, Effect, RegisterSet};
