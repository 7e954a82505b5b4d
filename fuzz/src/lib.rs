//! cuxray's parsers are private, so this crate compiles their source itself, without the SQL engine.

#![allow(dead_code, unused_imports, reason = "the product uses the rest")]

#[path = "../../src/analysis/mod.rs"]
mod analysis;
#[path = "../../src/arch/mod.rs"]
mod arch;
#[path = "../../src/binary.rs"]
mod binary;
#[path = "../../src/container/mod.rs"]
mod container;
#[path = "../../src/cubin/mod.rs"]
mod cubin;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/fingerprint/mod.rs"]
mod fingerprint;
#[path = "../../src/gate/mod.rs"]
mod gate;
#[path = "../../src/ingest/mod.rs"]
mod ingest;
#[path = "../../src/layout.rs"]
mod layout;
#[path = "../../src/listing/mod.rs"]
mod listing;
#[path = "../../src/names/mod.rs"]
mod names;
#[path = "../../src/ptx/mod.rs"]
mod ptx;
#[path = "../../src/sass/mod.rs"]
mod sass;
#[path = "../../src/sync.rs"]
mod sync;
#[path = "../../src/text.rs"]
mod text;
#[path = "../../src/units.rs"]
mod units;

mod facts;
mod stand_ins;
mod targets;
mod words;

use stand_ins::{engine, queries, schema};
pub use targets::*;
pub use words::mutate_words;
