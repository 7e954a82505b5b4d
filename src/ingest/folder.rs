//! Lists the files under a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::Fault;

/// The regular files under `root`, sorted, and what could not be listed. Links are followed, but
/// a file that has several names is listed once, and not at all if it is already in `seen`.
/// `.git` and exports are passed over.
pub fn files(root: &Path, seen: &mut HashSet<PathBuf>) -> Vec<(PathBuf, Option<Fault>)> {
    let mut folders = HashSet::new();
    let walk = WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let walk = walk.filter_entry(|entry| {
        let is_ours_or_gits = || entry.file_name() == ".git" || super::is_export(entry.path());
        !entry.file_type().is_dir() || !is_ours_or_gits() && folders.insert(real_path(entry.path()))
    });
    let (mut entries, mut found) = (Vec::new(), Vec::new());
    for entry in walk {
        match entry {
            // Opening a FIFO or a device could hang.
            Ok(entry) if entry.file_type().is_file() => entries.push(entry),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                // A link that loops or leads nowhere hides nothing.
                let hides_files =
                    error.loop_ancestor().is_none() && (path.exists() || !path.is_symlink());
                found.extend(hides_files.then(|| (path, error.into_io_error().map(Fault::from))));
            }
        }
    }
    // A file's own name wins over that of a link to it.
    entries.sort_by_key(walkdir::DirEntry::path_is_symlink);
    entries.retain(|entry| seen.insert(real_path(entry.path())));
    found.extend(entries.into_iter().map(|entry| (entry.into_path(), None)));
    found.sort();
    found
}

pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Whether a path from a binary starts as `\\host\share` does. Merely to look for such a file,
/// Windows would send the user's credentials to that host.
pub fn is_on_network(path: &str) -> bool {
    matches!(
        path.as_bytes(),
        [b'/' | b'\\', b'/' | b'\\', ..] | [b'\\', b'?', b'?', ..]
    )
}
