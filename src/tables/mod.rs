//! The rows of each table in `schema/`. A table's file says what its rows are and maps each column
//! to a function of the row; `scan` does the rest.

/// A table's columns, each as `name: value` of a parent and one of its rows. A last line
/// `..at(pc): line, …` takes these columns from `source`.
macro_rules! columns {
    (|$parent:tt, $row:pat_param| $($name:ident: $value:expr,)* $(..at($pc:expr): $($source:ident),*)?) => {
        &[
            $((stringify!($name), |parents, rows, column| {
                column.extend(parents, rows, #[allow(unused_variables)] |$parent, $row| super::Cell::from($value))
            }),)*
            $($((stringify!($source), |parents, rows, column| {
                column.extend(parents, rows, |$parent, $row| super::source::$source($parent, $pc).into())
            }),)*)?
        ]
    };
}

mod accesses;
mod archs;
mod artifacts;
mod attributes;
mod barrier_sites;
mod cell;
mod cfg_loops;
mod estimates;
mod files;
mod filter;
mod fixes;
mod functions;
mod gpus;
mod images;
mod instruction_counts;
mod instructions;
mod kernels;
mod keys;
mod launched;
mod launches;
mod line_pressure;
mod loop_schedule;
mod notes;
mod params;
mod pipeline;
mod problems;
mod ptx_directives;
mod ptx_instructions;
mod rows;
mod scan;
mod sections;
mod sequences;
mod shared_layouts;
mod slices;
mod source;
mod spill_sites;
mod spread;
mod stretches;
mod stub;
#[cfg(test)]
mod tests;
mod text;
mod together;
mod variants;

pub use pipeline::ScanOptions;
pub use scan::LazyTable;
pub use sequences::Search;
pub use text::dictionary_of_text;
pub use together::{Batches, Together};

use crate::container::ImageKind;
use crate::ingest::run::Recorded;
use crate::ingest::{OpenFunction, OpenImage, Reader};
use cell::Cell;
use launched::Launched;
use launches::Span;
use rows::{RowSource, Rows};
use std::sync::Arc;

/// Where a table's rows come from. A column that its `rows` lack is one of the shared `keys`.
enum Table {
    /// From no input.
    Fixed(&'static dyn RowSource<()>),
    /// From the index of the inputs.
    Inputs(&'static dyn RowSource<Arc<Reader>>),
    /// From each image.
    Images(&'static dyn RowSource<Arc<OpenImage>>),
    /// From each launch in the profiles.
    Launches {
        rows: &'static dyn RowSource<Span>,
        rows_of: fn(Recorded) -> usize,
    },
    /// From each function that `of` accepts.
    Functions {
        of: Of,
        rows: &'static dyn RowSource<Launched>,
        /// About how many bytes of code give one row. It sizes batches and orders joins.
        bytes_per_row: usize,
    },
}

impl Table {
    /// The columns that are not shared keys.
    fn column_names(&self) -> Vec<&'static str> {
        match self {
            Self::Fixed(rows) => rows.column_names(),
            Self::Inputs(rows) => rows.column_names(),
            Self::Images(rows) => rows.column_names(),
            Self::Launches { rows, .. } => rows.column_names(),
            Self::Functions { rows, .. } => rows.column_names(),
        }
    }

    /// Whether an image may give rows. One that cannot is not unpacked.
    fn may_be_in(&self, image: &OpenImage) -> bool {
        match self {
            Self::Functions { of, .. } => of.may_be_in(image),
            _ => true,
        }
    }

    /// A function's facts are those of its recorded launches, so these are matched first.
    fn match_launches(&self, inputs: &Arc<Reader>) {
        if let Self::Functions { .. } | Self::Launches { .. } = self {
            inputs.match_launches();
            inputs.report_profiles(matches!(self, Self::Launches { .. }));
        }
    }

    /// Makes a problem of each input that should give rows and cannot.
    fn report_gaps(&self, inputs: &Reader) {
        if let Self::Functions {
            of: Of::Sass | Of::Kernels,
            ..
        } = self
        {
            inputs.report_unassembled();
        }
    }
}

/// Which functions a table describes.
#[derive(Clone, Copy)]
enum Of {
    All,
    /// Machine code, except the relocatable twins of linked kernels.
    Sass,
    /// The entry points among those.
    Kernels,
    Ptx,
    /// All but the twins.
    SassOrPtx,
}

impl Of {
    fn may_be_in(self, image: &OpenImage) -> bool {
        match self {
            Self::All | Self::SassOrPtx => true,
            Self::Sass | Self::Kernels => image.entry.kind != ImageKind::Ptx,
            Self::Ptx => image.entry.kind == ImageKind::Ptx,
        }
    }

    fn accepts(self, function: &OpenFunction) -> bool {
        match self {
            Self::All | Self::Ptx => true,
            Self::SassOrPtx => !function.is_twin(),
            Self::Sass => function.is_final_sass(),
            Self::Kernels => function.is_kernel() && function.is_final_sass(),
        }
    }
}

fn find(name: &str) -> Option<&'static Table> {
    Some(match name {
        "accesses" => &accesses::TABLE,
        "archs" => &archs::TABLE,
        "artifacts" => &artifacts::TABLE,
        "attributes" => &attributes::TABLE,
        "barrier_sites" => &barrier_sites::TABLE,
        "cfg_loops" => &cfg_loops::TABLE,
        "estimates" => &estimates::TABLE,
        "executions" => &estimates::EXECUTIONS,
        "files" => &files::TABLE,
        "fixes" => &fixes::TABLE,
        "functions" => &functions::TABLE,
        "gpus" => &gpus::TABLE,
        "images" => &images::TABLE,
        "instruction_counts" => &instruction_counts::TABLE,
        "instructions" => &instructions::TABLE,
        "kernels" => &kernels::TABLE,
        "labels" => &artifacts::LABELS,
        "launch_metrics" => &launches::METRICS,
        "launches" => &launches::TABLE,
        "line_pressure" => &line_pressure::TABLE,
        "loop_schedule" => &loop_schedule::TABLE,
        "notes" => &notes::TABLE,
        "params" => &params::TABLE,
        "problems" => &problems::TABLE,
        "ptx_directives" => &ptx_directives::TABLE,
        "ptx_instructions" => &ptx_instructions::TABLE,
        "samples" => &launches::SAMPLES,
        "sections" => &sections::TABLE,
        "sequences" => &sequences::TABLE,
        "shared_layouts" => &shared_layouts::TABLE,
        "slices" => &slices::TABLE,
        "spill_sites" => &spill_sites::TABLE,
        "stretches" => &stretches::TABLE,
        "variants" => &variants::TABLE,
        _ => return None,
    })
}
