//! The entries of the index.

use std::sync::Arc;

use super::assembly::Assembled;
use super::recording::Recording;
use super::sidecar::Sidecar;
use super::source::Source;
use crate::container::{Entry, Exports, FileKind};
use crate::error::{Fault, Problem};

/// An input, a file in a folder, or a member of an archive.
pub struct File {
    pub id: i64,
    pub artifact_id: i64,
    /// The archive that holds it.
    pub parent_id: Option<i64>,
    /// Reaches into archives, as in `x.whl!pkg/_C.so`.
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
    /// The bytes that it takes where it is stored: fewer than `size` in a compressed archive.
    pub stored_size: u64,
    /// Of an archive: the stored bytes that hold its members' device code.
    pub device_size: u64,
    /// Whether the user gave this very path.
    pub is_named: bool,
    /// The file that the device linker saw whole: a static archive for its members, else itself.
    pub link_unit: i64,
    pub sidecar: Option<Sidecar>,
    pub recording: Option<Recording>,
    /// `None` if they cannot be told.
    pub exports: Option<Exports>,
    pub layer: Option<Arc<Layer>>,
    /// The layer that deletes or replaces it. Such a file has no images.
    pub hidden_by: Option<u32>,
    /// What the payloads of its images lie in.
    pub(super) source: Arc<Source>,
    /// `None` if `source` is the whole file.
    pub(super) whole: Option<Whole>,
}

/// The layer of a container image that brought a file.
pub struct Layer {
    /// What the paths of its image's files start with.
    pub container: String,
    /// The base is 1.
    pub number: u32,
    pub digest: Option<String>,
    pub command: Option<String>,
    pub platform: Option<String>,
}

/// What there is of a file of which only the device code was kept.
#[derive(Clone)]
pub(super) enum Whole {
    Source(Arc<Source>),
    Sha256([u8; 32]),
}

impl Whole {
    pub fn source<'a>(whole: &'a Option<Self>, kept: &'a Source) -> &'a Source {
        match whole {
            Some(Self::Source(source)) => source,
            _ => kept,
        }
    }
}

/// A cubin, PTX module or opaque entry that has not been unpacked.
pub struct Image {
    pub id: i64,
    /// Shared by the images among which the driver picks one.
    pub fatbin_id: i64,
    pub file: Arc<File>,
    pub entry: Entry,
    /// The entry's target as text.
    pub arch: Option<String>,
    /// The entry's payload, which the members of a concatenated group share.
    pub(super) group: Option<Arc<Source>>,
    /// For a cubin that is in no file, but made from a PTX file.
    pub assembled: Option<Assembled>,
}

impl File {
    pub(super) fn whole_source(&self) -> &Source {
        Whole::source(&self.whole, &self.source)
    }

    pub(super) fn problem(&self, fault: Fault) -> Problem {
        Problem {
            path: self.path.clone(),
            in_named_input: self.is_named && !fault.kind.is_gap(),
            fault,
        }
    }
}
