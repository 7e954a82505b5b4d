//! What follows from a function's instructions: its control-flow graph, loops and live registers.

pub mod access;
pub mod census;
mod cfg;
mod effort;
mod function;
mod graph;
mod guarded;
mod handover;
mod likeness;
mod liveness;
mod loops;
mod order;
mod pressure;
mod registers;
mod stub;
#[cfg(test)]
pub mod testing;
pub mod timing;

pub use cfg::{Cfg, Links};
pub use function::{Analysis, Obstacle, Results};
pub use likeness::hash_words;
pub use liveness::Entry;
pub use loops::{Loop, Loops};
pub use pressure::{LiveCount, Peak};
pub use stub::Stub;
