//! An artifact is one input as the user gave it: a file, or a folder with all that is in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use super::folder;
use crate::binary::hex;
use crate::container::Bytes;
use crate::error::{Fault, FaultKind};

pub struct Artifact {
    pub id: i64,
    pub path: PathBuf,
    /// Its [`content_hash`], if an export has just worked that out.
    pub known_hash: OnceLock<String>,
}

impl Artifact {
    pub fn new(id: i64, path: PathBuf) -> Self {
        let known_hash = OnceLock::new();
        Self {
            id,
            path,
            known_hash,
        }
    }

    pub fn sha256(&self) -> Option<String> {
        (self.known_hash.get().cloned()).or_else(|| content_hash(&self.path).ok())
    }
}

/// The SHA-256 of a file. That of a folder covers the relative path and the hash of each file in it.
pub fn content_hash(path: &Path) -> Result<String, Fault> {
    if !path.is_dir() {
        return match path.metadata()?.is_file() {
            true => Ok(hex(&Sha256::digest(&*Bytes::map(path)?))),
            false => Err(Fault::new(
                FaultKind::Unreadable,
                "it is not a regular file",
            )),
        };
    }
    let mut listing = Sha256::new();
    for (file, _) in folder::files(path, &mut HashSet::new()) {
        let name = file
            .strip_prefix(path)
            .unwrap_or(&file)
            .to_string_lossy()
            .replace('\\', "/");
        let hash = if file.is_file() {
            content_hash(&file).unwrap_or_default()
        } else {
            String::new()
        };
        listing.update(format!("{hash}  {name}\0"));
    }
    Ok(hex(&listing.finalize()))
}

/// Whether `cuxray export` made this folder.
pub fn is_export(folder: &Path) -> bool {
    ["artifacts", "labels", "problems"]
        .iter()
        .all(|table| folder.join(table).is_dir())
}
