//! Reads a compressed file or a tar or cpio archive once, from front to back. Archives in it are
//! read in the same pass. Any other member that may matter is held only while it is explored.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use sha2::{Digest, Sha256};

use super::allowance::{Allowance, check_count};
use super::file::Whole;
use super::found::Found;
use super::jit;
use super::source::Origin;
use super::walk::{Explorer, Nest, is_note, kind_of, may_matter};
use crate::container::manifest::is_blob;
use crate::container::tree::{Header, Node};
use crate::container::{self, Codec, FileKind, Offsets, cpio, rpm, spool, tar};
use crate::error::Fault;
use crate::names;
use crate::units::human_bytes;

const BUFFER_BYTES: usize = 64 << 10;
/// How much is read of a compressed file that seems not to matter: more than a block of bzip2.
const CHECKED_BYTES: u64 = 2 << 20;

pub struct Pass<'a> {
    explorer: &'a Explorer<'a>,
    /// All the layers of the stream draw on it, in the order of their bytes.
    allowance: Cell<Allowance>,
    most_member_bytes: u64,
    /// What an RPM's header says of the files in its payload.
    listed: Vec<cpio::Record>,
}

impl<'a> Pass<'a> {
    /// Lists the members of `file`, which has these bytes.
    pub fn over(
        explorer: &'a Explorer,
        file: &mut Found,
        bytes: &[u8],
        nest: Nest,
    ) -> Result<(), Fault> {
        let is_rpm = file.kind == FileKind::Rpm;
        let payload = is_rpm.then(|| rpm::payload(bytes)).transpose()?;
        let (start, listed) = payload.map_or_else(Default::default, |it| (it.start, it.files));
        let pass = Self {
            explorer,
            allowance: nest.allowance.into(),
            most_member_bytes: container::most_unpacked(bytes.len()),
            listed,
        };
        let mut rest = &bytes[start..];
        let (read, offsets) =
            match Codec::of(rest).filter(|_| is_rpm || file.kind == FileKind::Compressed) {
                Some(codec) => codec.unpack_ahead(rest, |it| pass.content(file, it, nest.depth)),
                None => {
                    let offsets = Offsets::even(rest.len(), 0..rest.len());
                    (pass.archive(file, &mut rest, nest.depth), offsets)
                }
            };
        place(file, &offsets.shifted(start));
        read
    }

    /// What a compressed file unpacks to.
    fn content(&self, file: &mut Found, content: &mut dyn Read, depth: usize) -> Result<(), Fault> {
        file.is_compressed = true;
        let mut content = Charged(content, &self.allowance);
        let (head, read) = read_head(&mut content);
        let path = format!("{}!{}", file.path, unpacked_name(&file.path));
        let mut whole = head.chain(content);
        let name = if is_blob(&file.path) {
            &file.path
        } else {
            &path
        };
        match (file.kind, kind_of(name, &head)) {
            (FileKind::Rpm, _) => {}
            (_, kind @ (FileKind::Tar | FileKind::Cpio)) => file.kind = kind,
            _ if read.is_ok() && may_matter(&path, &head) => {
                let mut member = Found::new(path, Origin::Passed);
                let read = self.member(&mut member, &mut whole, None, depth);
                member.store_at(0..member.size as usize);
                (file.members).extend(survivor(member, &read));
                return read;
            }
            _ => {
                // Damage garbles the start of a bzip2 block, but is noticed only at its end.
                file.kind = FileKind::Other;
                read?;
                return Ok(io::copy(&mut whole.take(CHECKED_BYTES), &mut io::sink()).map(drop)?);
            }
        }
        self.archive(file, &mut whole, depth)
    }

    fn archive(
        &self,
        archive: &mut Found,
        input: &mut dyn Read,
        depth: usize,
    ) -> Result<(), Fault> {
        let is_tar = archive.kind == FileKind::Tar;
        let mut visit = |header: Header, data: &mut dyn Read| {
            self.explorer.work.check_wanted()?;
            self.spend(|left| left.after_listing(1))?;
            self.spend(|left| left.spend(header.size.saturating_sub(header.stored.len() as u64)))?;
            check_count(archive.nodes.len())?;
            let (name, size) = (&header.name, header.size);
            let mut member = Found::new(format!("{}!{name}", archive.path), Origin::Passed);
            let read = match (&header.node, header.fault) {
                (Node::File, None) => self.member(&mut member, data, Some(size), depth),
                (_, fault) => {
                    member.content.faults.extend(fault);
                    Metered::new(data, Some(size)).finish(&mut member)
                }
            };
            let read = read.map_err(|fault| fault.at(format_args!("in {name}")));
            member.stored = 0..member.size as usize;
            member.place_in_archive(&Offsets::even(size as usize, header.stored.clone()));
            member.store_at(header.stored);
            if header.node != Node::File {
                archive.nodes.push((header.name, header.node));
            } else if let Some(member) = survivor(member, &read) {
                archive.nodes.push((header.name, header.node));
                archive.members.push(member);
            }
            read
        };
        match is_tar {
            true => tar::read(input, &mut visit),
            false => cpio::read(input, &self.listed, &mut visit),
        }
    }

    /// Fails only if the stream around the member does. The member's own faults are its own.
    fn member(
        &self,
        member: &mut Found,
        data: &mut dyn Read,
        size: Option<u64>,
        depth: usize,
    ) -> Result<(), Fault> {
        let mut data = Metered::new(data, size);
        let (head, _) = read_head(&mut data);
        let is_stream = matches!(
            kind_of(&member.path, &head),
            FileKind::Tar | FileKind::Cpio | FileKind::Compressed
        ) && jit::reader_of(&member.path, &head).is_none();
        let mut whole = head.chain(&mut data);
        let explored = match is_stream {
            true => self.inner_stream(member, &head, &mut whole, size, depth + 1),
            false => self.whole_file(member, &head, &mut whole, size, depth + 1),
        };
        let read = data.finish(member);
        (member.content.faults).extend(explored.err().filter(|_| read.is_ok()));
        if is_stream {
            self.explorer.finish_archive(member);
        }
        read
    }

    fn inner_stream(
        &self,
        member: &mut Found,
        head: &[u8],
        data: &mut dyn Read,
        size: Option<u64>,
        depth: usize,
    ) -> Result<(), Fault> {
        self.explorer.work.files_explored.add(1);
        member.kind = kind_of(&member.path, head);
        Nest::passing(depth, self.allowance.get()).check_depth()?;
        let Some(codec) = Codec::of(head).filter(|_| member.kind == FileKind::Compressed) else {
            return self.archive(member, data, depth);
        };
        let (input, size) = (
            BufReader::with_capacity(BUFFER_BYTES, data),
            size.unwrap_or(0),
        );
        let (read, offsets) =
            codec.unpack(input, size as usize, |it| self.content(member, it, depth));
        place(member, &offsets);
        read
    }

    fn whole_file(
        &self,
        member: &mut Found,
        head: &[u8],
        data: &mut dyn Read,
        size: Option<u64>,
        depth: usize,
    ) -> Result<(), Fault> {
        if !may_matter(&member.path, head)
            && !size.is_some_and(|it| is_note(&member.path, head, it))
        {
            return Ok(());
        }
        let most = self.most_member_bytes;
        let check = |size: u64| match size <= most {
            true => Ok(size),
            false => Err(Fault::too_large(format!(
                "it unpacks to more than {}, the most allowed for the bytes that store it",
                human_bytes(most as i64)
            ))),
        };
        let expected = check(size.unwrap_or(0))?;
        let bytes = spool::hold(&mut data.take(most + 1), expected, spool::MOST_HEAP_BYTES)?;
        check(bytes.len() as u64)?;
        let nest = Nest::passing(depth, self.allowance.get());
        self.explorer.explore_within(member, &bytes, nest);
        self.spend(|left| left.spend(member.unpacked_size()))
            .inspect_err(|_| member.forget_content())
    }

    fn spend(
        &self,
        spend: impl FnOnce(Allowance) -> Result<Allowance, Fault>,
    ) -> Result<(), Fault> {
        self.allowance.set(spend(self.allowance.get())?);
        Ok(())
    }
}

/// The name that `gunzip` and its kin would give the content.
fn unpacked_name(path: &str) -> String {
    let name = names::file_name(path);
    match name.rsplit_once('.') {
        Some((stem, "tgz" | "txz" | "tbz2" | "tzst")) => format!("{stem}.tar"),
        Some((stem, _)) => stem.to_owned(),
        None => name.to_owned(),
    }
}

/// Of a member in which the stream ended, only the whole files inside it are of use.
fn survivor(member: Found, read: &Result<(), Fault>) -> Option<Found> {
    (read.is_ok() || !member.members.is_empty()).then_some(member)
}

fn place(archive: &mut Found, offsets: &Offsets) {
    for member in &mut archive.members {
        member.place_in_archive(offsets);
        member.store_at(member.stored.clone());
    }
}

/// What came before an error counts too. The readers here give their error again when asked again.
pub fn read_head(content: &mut impl Read) -> (Vec<u8>, Result<(), Fault>) {
    let mut head = Vec::with_capacity(FileKind::HEAD_BYTES);
    let read = (content.take(FileKind::HEAD_BYTES as u64)).read_to_end(&mut head);
    (head, read.map(drop).map_err(Fault::from))
}

struct Charged<'a>(&'a mut dyn Read, &'a Cell<Allowance>);

impl Read for Charged<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let left = self.1.get().spend(length as u64);
        self.1.set(*left.as_ref().unwrap_or(&Allowance::NONE));
        Ok(left.map(|_| length)?)
    }
}

/// A member's data, which is hashed as it goes by and must have its declared size.
struct Metered<'a> {
    data: Result<&'a mut dyn Read, Fault>,
    declared: Option<u64>,
    size: u64,
    hash: Sha256,
}

impl<'a> Metered<'a> {
    fn new(data: &'a mut dyn Read, declared: Option<u64>) -> Self {
        Self {
            data: Ok(data),
            declared,
            size: 0,
            hash: Sha256::new(),
        }
    }

    fn finish(mut self, member: &mut Found) -> Result<(), Fault> {
        let read = io::copy(&mut self, &mut io::sink());
        member.size = self.size;
        read?;
        member.whole = Some(Whole::Sha256(self.hash.finalize().into()));
        Ok(())
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let data = self.data.as_mut().map_err(|fault| fault.clone())?;
        let read = match data.read(buffer) {
            Ok(0) if !buffer.is_empty() && Some(self.size) < self.declared => {
                Err(Fault::truncated("the archive ends early"))
            }
            read => read.map_err(Fault::from),
        };
        let length = read.inspect_err(|fault| self.data = Err(fault.clone()))?;
        self.size += length as u64;
        self.hash.update(&buffer[..length]);
        Ok(length)
    }
}
