//! SQL over what the compiler froze into CUDA binaries.

mod analysis;
mod arch;
mod binary;
mod container;
mod cubin;
mod error;
mod functions;
mod names;
mod ptx;
mod render;
mod sass;
mod sync;
mod text;
mod units;

pub use error::Error;
