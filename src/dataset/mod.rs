//! Exports: folders of Parquet files, one folder for each table and one file in it for each artifact.
//! This module has their layout and reads them; `export` writes them. `docs/fleets.md` has the format.

mod ids;
mod index;
mod layout;
mod narrowing;
mod read;
mod table;

pub use ids::{Counts, IdShift};
pub use index::{Dataset, name_of_input, twins};
pub use layout::{ARTIFACTS, ArtifactKey, LABELS, Manifest, PROBLEMS, version_entry};
pub use narrowing::{ARCH_LABEL, Narrowing};
pub use read::footer;
pub use table::StoredTable;
