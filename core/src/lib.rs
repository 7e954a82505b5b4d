//! Turns the bytes of CUDA binaries into facts, with no SQL engine.
//!
//! [`ingest::Inputs`] lists files and images, and [`ingest::OpenFunction`] works out the facts of one
//! function when they are asked for. This crate serves `cuxray`, and its items may change in any release.

pub mod analysis;
pub mod arch;
pub mod binary;
pub mod container;
pub mod cubin;
pub mod error;
pub mod estimate;
pub mod fingerprint;
pub mod ingest;
pub mod layout;
pub mod listing;
mod named;
pub mod names;
pub mod pending;
pub mod profile;
pub mod ptx;
pub mod sass;
pub mod sequence;
pub mod sync;
pub mod toolkit;
pub mod units;
