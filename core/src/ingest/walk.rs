//! Explores one file, and in parallel all that it holds.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::allowance::{Allowance, check_count};
use super::file::Whole;
use super::folder::{is_on_network, real_path};
use super::found::Found;
use super::listed::split_modules;
use super::recording::Recording;
use super::source::{Origin, Source};
use super::store::Store;
use super::stream::Pass;
use super::work::Work;
use super::{jit, layers};
use crate::container::tree::Node;
use crate::container::{self, Bytes, Compression, Content, FileKind, ImageKind};
use crate::container::{Member, MemberData, Packed, manifest, tar};
use crate::cubin::Cubin;
use crate::error::Fault;
use crate::{names, ptx};

/// A static archive in a wheel in a zip is three deep.
const MAX_NESTING: usize = 8;
/// Of a larger member only the device code is kept, so that no scan has to unpack it again.
const MOST_WHOLE_BYTES: u64 = 4 << 20;
const MOST_LINK_BYTES: u64 = 4096;

/// Where a file lies among the archives around it.
#[derive(Clone, Copy)]
pub struct Nest {
    pub depth: usize,
    pub allowance: Allowance,
    /// Whether its bytes go once it has been explored, so that what a scan needs must be kept.
    is_passing: bool,
}

impl Nest {
    pub fn passing(depth: usize, allowance: Allowance) -> Self {
        Self {
            depth,
            allowance,
            is_passing: true,
        }
    }

    pub fn check_depth(self) -> Result<(), Fault> {
        let why = || Fault::too_large(format!("archives are nested more than {MAX_NESTING} deep"));
        (self.depth < MAX_NESTING).then_some(()).ok_or_else(why)
    }
}

/// As [`FileKind::of`], for the few kinds that only a name can show.
pub fn kind_of(path: &str, head: &[u8]) -> FileKind {
    let is_layer = || manifest::is_blob(path) || names::file_name(path).contains(".tar");
    match FileKind::of(head) {
        FileKind::Other if path.to_ascii_lowercase().ends_with(".sass") => FileKind::Sass,
        FileKind::Other if tar::is_empty(head) && is_layer() => FileKind::Tar,
        kind => kind,
    }
}

/// Whether a file that starts so may hold device code, or be a problem.
pub fn may_matter(path: &str, head: &[u8]) -> bool {
    kind_of(path, head) != FileKind::Other
        || container::foreign::is_suspect(path, head)
        || jit::reader_of(path, head).is_some()
}

/// Whether a file may describe others, as a sidecar or the manifest of an image does.
pub fn is_note(path: &str, head: &[u8], size: u64) -> bool {
    let is_manifest = || {
        let is_named = manifest::is_blob(path) || manifest::digest_in(path).is_some();
        manifest::may_be_marker(names::file_name(path))
            || path.ends_with(".json") && head.contains(&b'{')
            || is_named && head.trim_ascii_start().starts_with(b"{")
    };
    size <= manifest::MOST_BYTES && (jit::may_be_sidecar(path) || is_manifest())
}

pub struct Explorer<'a> {
    pub store: Store,
    pub work: &'a Work,
}

impl Explorer<'_> {
    pub fn on_disk(&self, shown: String, path: &Path, is_member: bool) -> Found {
        let file = container::DiskFile::new(path);
        let found = Found::new(shown, Origin::Disk(file.clone()));
        match file.map() {
            // Thin archives that name each other could be followed for ever.
            Ok(bytes) if is_member => {
                let depth = MAX_NESTING - usize::from(!container::is_thin(&bytes));
                self.explore(found, &bytes, depth)
            }
            Ok(bytes) => match Recording::of(&file, &bytes) {
                Some(recording) => self.profile(found, recording, bytes.len()),
                None => self.explore(found, &bytes, 0),
            },
            Err(fault) => found.with_fault(fault),
        }
    }

    /// The cubins of a report are its members, in the order in which its launches number them.
    fn profile(&self, mut found: Found, mut recording: Recording, size: usize) -> Found {
        self.work.files_explored.add(1);
        (found.kind, found.size) = (FileKind::Profile, size as u64);
        found.store_at(0..size);
        let cubins = match recording.take_cubins() {
            Ok(cubins) => cubins,
            Err(fault) => return found.with_fault(fault),
        };
        for (number, bytes) in (1..).zip(cubins) {
            let path = format!("{}!{number}.cubin", found.path);
            let cubin = Found::new(path, Origin::Memory(bytes.clone()));
            let mut cubin = self.explore(cubin, &bytes, MAX_NESTING);
            cubin.store_at(0..0);
            found.members.push(cubin);
        }
        found.recording = Some(recording.into());
        found
    }

    pub fn explore(&self, mut found: Found, bytes: &Bytes, depth: usize) -> Found {
        let nest = Nest {
            depth,
            allowance: Allowance::of_input(bytes.len()),
            is_passing: false,
        };
        self.explore_within(&mut found, bytes, nest);
        found
    }

    pub fn explore_within(&self, found: &mut Found, bytes: &Bytes, nest: Nest) {
        self.work.files_explored.add(1);
        found.size = bytes.len() as u64;
        found.store_at(0..bytes.len());
        let head = &bytes[..bytes.len().min(FileKind::HEAD_BYTES)];
        found.kind = kind_of(&found.path, head);
        let listed = match jit::reader_of(&found.path, head) {
            Some(reader) => self.cache_entry(found, reader, bytes, nest),
            None if found.kind.has_members() => {
                let listed = (nest.check_depth()).and_then(|()| self.archive(found, bytes, nest));
                self.finish_archive(found);
                listed
            }
            None => {
                found.content = container::device_content(bytes, found.kind);
                let fault = match found.kind {
                    FileKind::Sass => split_modules(&mut found.content, bytes).err(),
                    FileKind::Other => container::foreign::fault(&found.path, bytes),
                    _ => None,
                };
                found.content.faults.extend(fault);
                self.images(found, bytes, nest)
            }
        };
        found.content.faults.extend(listed.err());
        if nest.is_passing
            && found.content.entries.is_empty()
            && !found.source.can_be_read()
            && is_note(&found.path, head, found.size)
        {
            match self.store.keep(&[bytes]) {
                Ok(source) => found.source = source,
                Err(fault) => found.content.faults.push(fault),
            }
        }
    }

    /// Checks the entries that were found in `bytes`, and sees to it that a scan can get them.
    fn images(&self, found: &mut Found, bytes: &Bytes, nest: Nest) -> Result<(), Fault> {
        (nest.allowance.admit(&found.content.entries)).inspect_err(|_| found.forget_content())?;
        read_bare_targets(&mut found.content, bytes);
        if found.content.entries.is_empty() {
            return Ok(());
        }
        if !nest.is_passing {
            found.source.cache(bytes, &self.store.cache);
        } else if let Err(fault) = self.store.keep_payloads(found, bytes)
            && !found.source.can_be_read()
        {
            found.forget_content();
            return Err(fault);
        }
        Ok(())
    }

    fn cache_entry(
        &self,
        found: &mut Found,
        reader: &jit::Entries,
        bytes: &Bytes,
        nest: Nest,
    ) -> Result<(), Fault> {
        (found.kind, found.has_copies) = (FileKind::Cache, reader.are_copies);
        jit::check_written(bytes)?;
        let jit::Images { unpacked, ranges } = (reader.read)(bytes)?;
        let Some(unpacked) = unpacked.map(Bytes::from) else {
            found.content = Content::of_images(bytes, ranges);
            return self.images(found, bytes, nest);
        };
        found.content = Content::of_images(&unpacked, ranges);
        // The file itself is of no use to a scan.
        let source = std::mem::replace(&mut found.source, Source::new(Origin::Passed));
        found.whole = Some(Whole::Source(source));
        self.images(found, &unpacked, Nest::passing(nest.depth, nest.allowance))?;
        let shares = container::Offsets::even(unpacked.len(), 0..unpacked.len().min(bytes.len()));
        found.content.device_size = 0;
        for entry in &mut found.content.entries {
            let share = shares
                .stored_range(entry.file_offset..entry.file_offset + entry.file_size as usize);
            (entry.file_offset, entry.file_size) = (share.start, share.len() as u64);
            found.content.device_size += entry.file_size;
        }
        Ok(())
    }

    /// A fault ends the list of members, and those before it stay.
    fn archive(&self, archive: &mut Found, bytes: &Bytes, mut nest: Nest) -> Result<(), Fault> {
        let kind = archive.kind;
        let (members, fault) = match kind {
            FileKind::Archive | FileKind::Deb => container::ar_members(bytes),
            FileKind::Zip => container::zip_members(bytes)?,
            FileKind::Tar if let Some(listed) = tar_members(archive, bytes, nest.allowance) => {
                listed
            }
            _ => return Pass::over(self, archive, bytes, nest),
        };
        let left = nest.allowance.after_listing(members.len());
        nest.allowance = left.inspect_err(|_| archive.nodes.clear())?;
        nest.depth += 1;
        archive.members = self.members(archive, bytes, members, nest);
        let is_needed = |it: &Found| it.whole.is_none() && it.any(|it| !it.entries.is_empty());
        if !nest.is_passing && archive.members.iter().any(is_needed) {
            archive.source.cache(bytes, &self.store.cache);
        }
        fault.map_or(Ok(()), Err)
    }

    /// Once all its members are known.
    pub fn finish_archive(&self, archive: &mut Found) {
        if archive.kind == FileKind::Tar {
            archive.drop_replaced_members();
        }
        layers::mount_archive(archive);
        jit::drop_copies(&mut archive.members);
        archive.add_up_members();
    }

    fn members(
        &self,
        archive: &Found,
        bytes: &Bytes,
        mut members: Vec<Member>,
        nest: Nest,
    ) -> Vec<Found> {
        let mut seen = HashSet::new();
        members.retain(|member| match member.data {
            Ok(MemberData::Beside) => (beside(archive, &member.name).ok())
                .is_none_or(|path| seen.insert(real_path(&path))),
            _ => true,
        });
        let names: HashSet<_> = (members.iter())
            .map(|member| names::file_name(&member.name).to_owned())
            .collect();
        // Largest first: unpacking one member cannot be shared between threads.
        let mut members: Vec<_> = members.into_iter().enumerate().collect();
        members.sort_by_key(|(_, member)| match &member.data {
            Ok(MemberData::Inside(packed)) => u64::MAX - packed.size,
            _ => u64::MAX,
        });
        let mut found: Vec<_> = (members.into_iter().par_bridge())
            .map(|(index, member)| (index, self.member(archive, bytes, member, nest)))
            .collect();
        found.sort_by_key(|&(index, _)| index);
        // A zip archive stores a link as a file that holds the name of its target.
        for (_, link) in &mut found {
            if archive.kind == FileKind::Zip
                && !link.content.faults.is_empty()
                && (1..=MOST_LINK_BYTES).contains(&link.size)
                && let Origin::Inside(_, packed) = &link.source.origin
                && let Ok(target) = packed.unpack(bytes)
                && names.contains(names::file_name(&String::from_utf8_lossy(&target)))
            {
                link.content.faults.clear();
            }
        }
        found.into_iter().map(|(_, found)| found).collect()
    }

    fn member(&self, archive: &Found, bytes: &Bytes, member: Member, nest: Nest) -> Found {
        let path = format!("{}!{}", archive.path, member.name);
        let unreadable =
            |path, fault| Found::new(path, Origin::Memory(Vec::new().into())).with_fault(fault);
        let packed = match self.work.check_wanted().and(member.data) {
            Ok(MemberData::Inside(packed)) => packed,
            Ok(MemberData::Beside) => {
                let mut found = match beside(archive, &member.name) {
                    Ok(file) => self.on_disk(path, &file, true),
                    Err(fault) => unreadable(path, fault),
                };
                found.store_at(0..0);
                return found;
            }
            Err(fault) => return unreadable(path, fault),
        };
        let mut found = Found::new(path, Origin::Inside(archive.source.clone(), packed.clone()));
        found.size = packed.size;
        let head = packed.peek(bytes, FileKind::HEAD_BYTES);
        let matters = head.is_none_or(|head| may_matter(&found.path, &head));
        // In a stream, this is the only chance to hash it, or to keep it as a note.
        if matters || !found.source.can_be_read() {
            let explored = self.unpack_member(&mut found, &packed, bytes, nest);
            (found.content.faults).extend(explored.err().filter(|_| matters));
        }
        found.store_at(packed.range);
        found
    }

    fn unpack_member(
        &self,
        found: &mut Found,
        packed: &Packed,
        archive: &Bytes,
        mut nest: Nest,
    ) -> Result<(), Fault> {
        nest.allowance = nest.allowance.of_member(packed, archive.len())?;
        nest.is_passing |=
            packed.compression != Compression::None && packed.size > MOST_WHOLE_BYTES;
        let (bytes, offsets) = packed.unpack_member(archive)?;
        let hash =
            (!found.source.can_be_read()).then(|| Whole::Sha256(Sha256::digest(&*bytes).into()));
        self.explore_within(found, &bytes, nest);
        found.whole = hash.or(found.whole.take());
        found.place_in_archive(&offsets);
        Ok(())
    }
}

/// The members of a plain tar archive, which are read where they lie. `None` if one is sparse or
/// cut, since only a stream gives what there is of it.
fn tar_members(
    archive: &mut Found,
    bytes: &[u8],
    mut left: Allowance,
) -> Option<(Vec<Member>, Option<Fault>)> {
    let (mut members, mut nodes, mut needs_stream) = (Vec::new(), Vec::new(), false);
    let listed = tar::list(bytes, |header| {
        left = left.after_listing(1)?;
        check_count(nodes.len())?;
        if header.size != header.stored.len() as u64 || header.stored.end > bytes.len() {
            needs_stream = true;
        }
        if header.node == Node::File {
            let data = MemberData::Inside(Packed::plain(header.stored));
            let (name, data) = (header.name.clone(), header.fault.map_or(Ok(data), Err));
            members.push(Member { name, data });
        }
        nodes.push((header.name, header.node));
        Ok(())
    });
    if needs_stream {
        return None;
    }
    archive.nodes = nodes;
    Some((members, listed.err()))
}

/// Where a member of a thin archive is.
fn beside(archive: &Found, name: &str) -> Result<PathBuf, Fault> {
    match archive.source.on_disk().and_then(|file| file.path.parent()) {
        _ if is_on_network(name) => Err(Fault::unsupported("it is on another machine")),
        Some(folder) => Ok(folder.join(name)),
        None => Err(Fault::unsupported("a thin archive inside another archive")),
    }
}

/// An image with no fatbin around it has to be read for its target. One that cannot be is dropped.
fn read_bare_targets(content: &mut Content, file: &Bytes) {
    let Content {
        entries,
        faults,
        device_size,
        ..
    } = content;
    entries.retain_mut(|entry| {
        if entry.version.is_some() || !matches!(entry.kind, ImageKind::Cubin | ImageKind::Ptx) {
            return true;
        }
        let read = entry
            .payload
            .unpack(file)
            .and_then(|bytes| match entry.kind {
                ImageKind::Ptx => super::image::parse_ptx(&bytes).map(
                    |ptx::Module {
                         target, version, ..
                     }| (target, version),
                ),
                _ => Cubin::parse(bytes).map(|cubin| (Some(cubin.header.target), None)),
            });
        match read {
            Ok(read) => (entry.target, entry.version) = read,
            Err(ref fault) => {
                faults.push(fault.clone());
                *device_size -= entry.file_size;
            }
        }
        read.is_ok()
    });
}
