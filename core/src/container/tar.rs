//! Tar archives. The crate parses the headers; this bounds them, and tells a cut from damage.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use ::tar::{Archive, Entries, Entry, EntryType};

use super::tree::{Header, Node, Visit, normal_name};
use crate::error::Fault;

const BLOCK_BYTES: usize = 512;
/// Between two members' data lie padding and long names, which the crate would read whole.
const MOST_HEADER_BYTES: u64 = 16 << 20;

pub fn is_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..BLOCK_BYTES) else {
        return false;
    };
    let mut header = ::tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    header.as_ustar().is_some() || header.as_gnu().is_some() || stated == header.cksum().ok()
}

/// Whether this is all of an archive with no member: only the zeros that end one.
pub fn is_empty(file: &[u8]) -> bool {
    [2 * BLOCK_BYTES, 20 * BLOCK_BYTES].contains(&file.len()) && file.iter().all(|&it| it == 0)
}

/// `visit` must read each member to its end.
pub fn read(input: &mut dyn Read, visit: &mut Visit) -> Result<(), Fault> {
    let watch = Watch::default();
    let mut archive = Archive::new(Watched(input, &watch));
    archive.set_ignore_zeros(true);
    each(archive.entries()?, &watch, visit).map(drop)
}

/// Visits the headers alone. The data of the last may end past the file.
pub fn list(file: &[u8], mut visit: impl FnMut(Header) -> Result<(), Fault>) -> Result<(), Fault> {
    let watch = Watch::default();
    let mut archive = Archive::new(Watched(Cursor::new(file), &watch));
    archive.set_ignore_zeros(true);
    let end = each(archive.entries_with_seek()?, &watch, &mut |header, _| {
        visit(header)
    })?;
    // With no compression around it, only these zeros show that no member was lost.
    match end.div_ceil(BLOCK_BYTES) < file.len() / BLOCK_BYTES {
        true => Ok(()),
        false => Err(Fault::truncated(
            "the zeros that end a tar archive are missing",
        )),
    }
}

/// Gives the end of the last member.
fn each(mut entries: Entries<impl Read>, watch: &Watch, visit: &mut Visit) -> Result<usize, Fault> {
    let mut end = 0;
    loop {
        watch.left.set(MOST_HEADER_BYTES);
        let Some(entry) = entries.next() else {
            return Ok(end);
        };
        let mut entry = entry.map_err(|error| match error.downcast() {
            Ok(of_input) => of_input,
            Err(_) if watch.wanted_more.get() => Fault::truncated("it ends inside a tar header"),
            Err(_) => Fault::corrupt(format!("the tar header after byte {end} is damaged")),
        })?;
        watch.left.set(u64::MAX);
        let header = describe(&mut entry)?;
        end = header.stored.end;
        visit(header, &mut entry)?;
    }
}

fn describe(entry: &mut Entry<impl Read>) -> Result<Header, Fault> {
    let (kind, size) = (entry.header().entry_type(), entry.size());
    let mut name = normal_name(&entry.path_bytes())?;
    let target = entry.link_name_bytes().unwrap_or_default();
    let node = match kind {
        EntryType::Symlink => Node::Link(super::archive::member_name(&target)?),
        EntryType::Link => Node::HardLink(normal_name(&target)?),
        EntryType::Directory => Node::Folder,
        _ if size == 0 && entry.path_bytes().ends_with(b"/") => Node::Folder,
        EntryType::Char | EntryType::Block | EntryType::Fifo | EntryType::XGlobalHeader => {
            Node::Special
        }
        _ => Node::File,
    };
    let mut fault = None;
    if node == Node::File {
        for record in (entry.pax_extensions()?.into_iter().flatten()).map_while(Result::ok) {
            if record.key_bytes() == b"GNU.sparse.name" {
                name = normal_name(record.value_bytes())?;
            }
            if record.key_bytes().starts_with(b"GNU.sparse.") {
                fault = Some(Fault::unsupported("it is a sparse file in pax form"));
            }
        }
    }
    let stored = match kind {
        EntryType::GNUSparse => entry.header().entry_size()?,
        _ => size,
    };
    let start = entry.raw_file_position() as usize;
    Ok(Header {
        name,
        node,
        size,
        stored: start..start.saturating_add(stored as usize),
        fault,
    })
}

#[derive(Default)]
struct Watch {
    left: Cell<u64>,
    wanted_more: Cell<bool>,
}

struct Watched<'a, R>(R, &'a Watch);

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.wanted_more.set(length == 0 && !buffer.is_empty());
        let left = self.1.left.get().checked_sub(length as u64);
        (self.1.left).set(left.ok_or_else(|| Fault::too_large("a tar header takes over 16 MiB"))?);
        Ok(length)
    }
}

impl<R: Seek> Seek for Watched<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
