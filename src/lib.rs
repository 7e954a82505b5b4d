//! SQL over what the compiler froze into CUDA binaries, with no GPU and no CUDA toolkit.
//!
//! A [`Session`] opens cubins, libraries, wheels, folders or exports, and answers queries with Arrow
//! batches. `cuxray schema` describes the tables, and [`commands`] has reports, diffs and gates.
//!
//! ```
//! use cuxray::Session;
//! use cuxray::arrow::array::AsArray;
//! use cuxray::arrow::datatypes::Int64Type;
//!
//! let session = Session::open(["fixtures/containers/demo.fatbin"])?;
//! let batches = session.query("select name, regs from kernels order by spill_bytes desc limit 1")?;
//! assert_eq!(batches[0].column(0).as_string_view().value(0), "spills_doubles");
//! assert_eq!(batches[0].column(1).as_primitive::<Int64Type>().value(0), 32);
//!
//! // What could not be read is left out of an answer, and listed here.
//! let problems = session.query("select path, message from problems")?;
//! assert!(problems.iter().all(|batch| batch.num_rows() == 0));
//! # Ok::<(), cuxray::Error>(())
//! ```
//!
//! In the tables, text is `Utf8View`, integers are `Int64`, and what is unknown is null. The flags of
//! the program are statements here, such as `set cuxray.threads = '256'`.

mod answer;
mod cli;
pub mod commands;
mod dataset;
#[doc(hidden)]
pub mod embed;
mod engine;
mod error;
mod export;
mod files;
mod functions;
mod gate;
mod lsp;
mod queries;
mod render;
mod rules;
mod schema;
mod tables;
mod value;

use cuxray_core::{
    analysis, arch, binary, container, cubin, estimate, fingerprint, ingest, layout, names,
    pending, profile, ptx, sass, sequence, sync, toolkit, units,
};

/// The Arrow that results are given in. Name its types through this path, since its version may rise.
pub use arrow;
// For `main.rs` alone.
pub use answer::{Answer, Diagnostic, Level, Section, Verdict};
#[doc(hidden)]
pub use cli::main;
pub use engine::{Control, Progress, Session};
pub use error::Error;
