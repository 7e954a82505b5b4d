//! What follows from a function's instructions: its control-flow graph, loops and live registers.

pub mod access;
pub mod census;
mod cfg;
mod effort;
mod function;
mod graph;
mod guarded;
mod handover;
mod liveness;
mod loops;
mod order;
mod registers;
mod stub;
#[cfg(test)]
pub mod testing;
pub mod timing;

pub use cfg::{Cfg, Links};
pub use function::{Analysis, Obstacle, Results};
pub use liveness::{Entry, Peak};
pub use loops::{Loop, Loops};
pub use stub::Stub;
