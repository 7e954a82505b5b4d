//! Ids count from 1 within one run. An export stores each artifact's moved far apart, so that other
//! engines can join on them; reading moves them back to what a run over the binaries would give.

use std::ops::Add;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use serde::{Deserialize, Serialize};

use super::Key;
use crate::ingest::{IDS_PER_IMAGE, Inputs};

/// How many ids of each kind are taken.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Counts {
    artifacts: i64,
    files: i64,
    fatbins: i64,
    images: i64,
}

impl Counts {
    pub fn of(inputs: &Inputs) -> Self {
        Self {
            artifacts: inputs.artifacts.len() as i64,
            files: inputs.files.len() as i64,
            fatbins: (inputs.images.iter().map(|image| image.fatbin_id).max()).unwrap_or(0),
            images: inputs.images.len() as i64,
        }
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            artifacts: self.artifacts.wrapping_add(other.artifacts),
            files: self.files.wrapping_add(other.files),
            fatbins: self.fatbins.wrapping_add(other.fatbins),
            images: self.images.wrapping_add(other.images),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct IdShift {
    base: i64,
    taken: Counts,
}

impl IdShift {
    pub fn to_store(key: Key) -> Self {
        let (base, taken) = (key.id_base(), Counts::default());
        Self { base, taken }
    }

    /// `taken` counts the ids of the artifacts that come before this one.
    pub fn to_read(key: Key, taken: Counts) -> Self {
        let base = -key.id_base();
        Self { base, taken }
    }

    /// The column as it is, unless it holds ids.
    pub fn apply(self, table: &str, name: &str, column: ArrayRef) -> ArrayRef {
        let taken = match (table, name) {
            (_, "artifact_id") => self.taken.artifacts,
            (_, "file_id") | ("files", "parent_id") => self.taken.files,
            (_, "fatbin_id") => self.taken.fatbins,
            (_, "image_id") => self.taken.images,
            (_, "function_id") => self.taken.images.wrapping_mul(IDS_PER_IMAGE),
            _ => return column,
        };
        let shift = self.base.wrapping_add(taken);
        match column.as_primitive_opt::<Int64Type>() {
            Some(ids) => Arc::new(ids.unary(|id| id.wrapping_add(shift)) as Int64Array),
            None => column,
        }
    }
}
