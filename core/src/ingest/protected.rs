//! The files that no output may replace, whether or not this run reads them.

use std::path::Path;

use super::artifact::is_table_file;
use super::{is_export, jit, real_path};
use crate::container::{Bytes, DiskFile, FileKind};

/// Whether `path` is a binary, an archive, PTX, a listing, a profile, a cache entry, a sidecar or
/// a part of an export.
pub fn is_protected(path: &Path) -> bool {
    let is_input = |bytes: Bytes| {
        let head = &bytes[..bytes.len().min(FileKind::HEAD_BYTES)];
        FileKind::of(head) != FileKind::Other
            || jit::reader_of(&path.to_string_lossy(), head).is_some()
            || crate::profile::identify(&bytes).is_some()
            || path.with_extension("cubin").is_file()
                && jit::sidecars().any(|it| matches!((it.parse)(&bytes), Ok(Some(_))))
    };
    let real = real_path(path);
    let is_exported = || is_table_file(&real) && real.ancestors().nth(2).is_some_and(is_export);
    path.is_file() && (is_exported() || DiskFile::new(path).map().is_ok_and(is_input))
}
