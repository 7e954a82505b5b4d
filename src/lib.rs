//! SQL over what the compiler froze into CUDA binaries.

mod names;
mod render;
mod units;
