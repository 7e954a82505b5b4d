//! Counts a cubin once although a cache repeats it.

use std::collections::HashSet;

use twox_hash::XxHash3_128;

use crate::container::{Entry, FileKind};
use crate::ingest::found::Found;
use crate::ingest::source::WorkingSet;

/// Drops each copy of a cubin that is also a file among these, or that an earlier entry has. The
/// file is the one to keep, since it has the sidecar.
pub fn drop_copies(files: &mut [Found]) {
    let mut each = |visit: &mut dyn FnMut(&mut Found)| {
        (files.iter_mut()).for_each(|file| file.each(&mut |it| visit(it)));
    };
    let mut sizes = HashSet::new();
    each(&mut |file| {
        let copies = file.content.entries.iter().filter(|_| file.has_copies);
        sizes.extend(copies.map(Entry::size));
    });
    if sizes.is_empty() {
        return;
    }
    let (in_use, mut seen) = (WorkingSet::default(), HashSet::new());
    each(&mut |file| {
        if file.kind == FileKind::Cubin && sizes.contains(&file.size) {
            seen.extend(
                file.source
                    .read_once(&in_use)
                    .map(|it| XxHash3_128::oneshot(&it)),
            );
        }
    });
    each(&mut |file| {
        if let Some(Ok(bytes)) = file.has_copies.then(|| file.source.read_once(&in_use)) {
            let hash = |it: &Entry| {
                it.payload
                    .unpack(&bytes)
                    .map(|it| XxHash3_128::oneshot(&it))
            };
            let content = &mut file.content;
            (content.entries).retain(|entry| hash(entry).ok().is_none_or(|it| seen.insert(it)));
            content.device_size = content.entries.iter().map(|entry| entry.file_size).sum();
        }
    });
}
