//! The files that no output may replace, whether or not this run reads them.

use std::path::Path;

use super::launch::Sidecar;
use super::{is_export, real_path};
use crate::container::{Bytes, FileKind};

/// Whether `path` is a binary, PTX, a listing, a Triton sidecar or a part of an export.
pub fn is_protected(path: &Path) -> bool {
    let is_input = |bytes: Bytes| {
        FileKind::of(&bytes) != FileKind::Other
            || path.with_extension("cubin").is_file() && Sidecar::parse(&bytes).is_some()
    };
    let is_exported = || real_path(path).ancestors().nth(2).is_some_and(is_export);
    path.is_file() && (is_exported() || Bytes::map(path).is_ok_and(is_input))
}
