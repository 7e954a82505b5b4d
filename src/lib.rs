//! SQL over what the compiler froze into CUDA binaries, with no GPU and no CUDA toolkit.
//!
//! ```
//! use cuxray::Session;
//! use cuxray::arrow::array::AsArray;
//!
//! let session = Session::open(["fixtures/containers/demo.fatbin"])?;
//! let batches = session.query("select name from kernels order by spill_bytes desc limit 1")?;
//! assert_eq!(batches[0].column(0).as_string_view().value(0), "spills_doubles");
//! # Ok::<(), cuxray::Error>(())
//! ```

mod analysis;
mod arch;
mod binary;
mod cli;
mod container;
mod cubin;
mod dataset;
mod engine;
mod error;
mod export;
mod fingerprint;
mod functions;
mod gate;
mod ingest;
mod layout;
mod listing;
mod names;
mod ptx;
mod queries;
mod render;
mod rules;
mod sass;
mod schema;
mod sync;
mod tables;
mod text;
mod units;

/// The version of Arrow that results are given in.
pub use arrow;
#[doc(hidden)]
pub use cli::main;
pub use engine::Session;
pub use error::Error;
