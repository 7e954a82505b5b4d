//! Temporary files for bytes that are too many for the heap. They have no name, so nothing can
//! reach them, and they go with the process however it ends.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use super::{Bytes, mapped};
use crate::error::{Fault, FaultKind};

/// A larger member is unpacked to a temporary file.
pub const MOST_HEAP_BYTES: u64 = 64 << 20;
const WRITE_BYTES: usize = 256 << 10;

/// All of `content`, which should have `size` bytes. Past `most_on_heap` they go to a file.
pub fn hold(content: &mut dyn Read, size: u64, most_on_heap: u64) -> Result<Bytes, Fault> {
    let mut bytes = Vec::new();
    if size <= most_on_heap {
        // Reserved pages cost nothing until they are written, so a false size takes no memory.
        (bytes.try_reserve_exact(size as usize + 1)).map_err(io::Error::from)?;
        (content.take(most_on_heap.saturating_add(1))).read_to_end(&mut bytes)?;
        if bytes.len() as u64 <= most_on_heap {
            return Ok(bytes.into());
        }
    }
    let mut file = tempfile::tempfile().map_err(no_room)?;
    loop {
        file.write_all(&bytes).map_err(no_room)?;
        bytes.clear();
        bytes.shrink_to(WRITE_BYTES);
        if content.take(WRITE_BYTES as u64).read_to_end(&mut bytes)? == 0 {
            return mapped::temporary(&file).map_err(no_room);
        }
    }
}

/// A file that only grows.
#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    length: usize,
    map: Option<Bytes>,
}

impl Spool {
    /// Says where the parts now lie, back to back.
    pub fn append(&mut self, parts: &[&[u8]]) -> Result<Range<usize>, Fault> {
        let start = self.length;
        let mut file = BufWriter::new(match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(no_room)?),
        });
        // A write that failed may have left some bytes.
        (file.seek(SeekFrom::Start(start as u64)))
            .and_then(|_| parts.iter().try_for_each(|part| file.write_all(part)))
            .and_then(|()| file.flush())
            .map_err(no_room)?;
        self.length += parts.iter().map(|part| part.len()).sum::<usize>();
        Ok(start..self.length)
    }

    pub fn read(&mut self, range: Range<usize>) -> Result<Bytes, Fault> {
        if self.map.as_ref().is_none_or(|map| map.len() < range.end) {
            let map = self.file.as_ref().map(mapped::temporary).transpose();
            self.map = map.map_err(no_room)?;
        }
        (self.map.as_ref().and_then(|map| map.slice(range)))
            .ok_or_else(|| no_room(io::ErrorKind::UnexpectedEof.into()))
    }
}

fn no_room(error: io::Error) -> Fault {
    let folder = std::env::temp_dir();
    let why = format!(
        "it needs a temporary file in {}, which failed: {}; TMPDIR names another folder",
        folder.display(),
        error.kind()
    );
    Fault::new(FaultKind::Unreadable, why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_leaves_the_heap_past_the_limit_whatever_size_it_declared() {
        let content: Vec<_> = (0..600_000_u32).map(|n| (n % 251) as u8).collect();
        for (size, most, on_heap) in [(600_000, 600_000, 600_000), (0, 999, 0), (600_000, 999, 0)] {
            let bytes = hold(&mut &content[..], size, most).unwrap();
            assert!(*bytes == content);
            assert_eq!(bytes.heap_size(), on_heap);
        }
    }

    #[test]
    fn a_spool_may_be_read_while_it_grows() {
        let mut spool = Spool::default();
        let first = spool.append(&[b"ab", b"c"]).unwrap();
        let held = spool.read(first).unwrap();
        let second = spool.append(&[b"de"]).unwrap();
        assert_eq!(
            (&*held, &*spool.read(second).unwrap()),
            (&b"abc"[..], &b"de"[..])
        );
    }
}
