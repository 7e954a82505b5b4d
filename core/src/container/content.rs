//! Finds the device code of one file.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use super::host::{self, Section};
use super::kind::ELF_MAGIC;
use super::{Compression, Entry, FileKind, ImageKind, Offsets, Packed, fatbin};
use crate::binary::{range_within, u16_at, u32_at, u64_at};
use crate::error::{Fault, FaultKind};

/// Each may be read to the file's end before it fails, so a search gives up after this many.
const MOST_BROKEN_FATBINS: usize = 100;

/// What a file holds for a GPU.
#[derive(Default)]
pub struct Content {
    pub entries: Vec<Entry>,
    /// The bytes of all fatbins and bare images.
    pub device_size: u64,
    pub has_amd_code: bool,
    pub faults: Vec<Fault>,
    fatbins: usize,
    broken_fatbins: usize,
}

/// Archives hold none themselves; see their members.
pub fn device_content(file: &[u8], kind: FileKind) -> Content {
    let mut content = Content::default();
    let whole = 0..file.len();
    match kind {
        FileKind::Cubin => content.add_bare(ImageKind::Cubin, Packed::plain(whole)),
        FileKind::Ptx => content.add_bare(ImageKind::Ptx, as_text(file)),
        FileKind::Sass => content.add_bare(ImageKind::Sass, as_text(file)),
        FileKind::Fatbin => {
            let (name, range) = ("".into(), whole);
            content.scan_fatbins_only(file, &Section { name, range });
        }
        FileKind::Elf | FileKind::Pe | FileKind::Coff => content.scan_host(file, kind),
        FileKind::Archive
        | FileKind::Zip
        | FileKind::Profile
        | FileKind::Source
        | FileKind::Other => {}
    }
    if content.broken_fatbins == MOST_BROKEN_FATBINS {
        let why = format!(
            "{MOST_BROKEN_FATBINS} of its fatbins are damaged, and no more were looked for"
        );
        content.faults.push(Fault::too_large(why));
    }
    content
}

fn as_text(file: &[u8]) -> Packed {
    match encoding_rs::UTF_8.decode(file).0 {
        Cow::Borrowed(text) if text.len() == file.len() => Packed::plain(0..file.len()),
        text => Packed {
            range: 0..file.len(),
            compression: Compression::Text,
            size: text.len() as u64,
        },
    }
}

impl Content {
    /// Notes where the entries lie in the next archive out.
    pub fn place_in_archive(&mut self, offsets: &Offsets) {
        let mut end = 0;
        for entry in &mut self.entries {
            // The members of a concatenated group share an offset, so each follows the last.
            let start = entry.file_offset.max(end);
            end = start + entry.file_size as usize;
            let inner = entry.stored.take().unwrap_or(start..end);
            entry.stored = Some(offsets.stored(inner.start)..offsets.stored(inner.end));
        }
    }

    /// What the entries take in that archive, with fatbin headers at the same ratio.
    pub fn stored_device_size(&self) -> u64 {
        let sum = |size: fn(&Entry) -> u64| u128::from(self.entries.iter().map(size).sum::<u64>());
        let share = u128::from(self.device_size) * sum(Entry::stored_size);
        share.checked_div(sum(|entry| entry.file_size)).unwrap_or(0) as u64
    }

    fn add(&mut self, entries: Vec<Entry>, range: Range<usize>) {
        let fatbin = self.fatbins;
        self.entries
            .extend(entries.into_iter().map(|entry| Entry { fatbin, ..entry }));
        self.fatbins += 1;
        self.device_size += range.len() as u64;
    }

    fn add_bare(&mut self, kind: ImageKind, payload: Packed) {
        let range = payload.range.clone();
        self.add(vec![Entry::bare(kind, payload)], range);
    }

    /// Libraries keep fatbins in data sections too, so all of the file is searched.
    fn scan_host(&mut self, file: &[u8], kind: FileKind) {
        let sections = host::sections(file, kind).unwrap_or_else(|fault| {
            self.faults.push(fault);
            Vec::new()
        });
        self.has_amd_code = sections.iter().any(Section::holds_amd_code);
        let mut scanned = 0;
        for section in sections
            .iter()
            .filter(|section| section.holds_only_fatbins())
        {
            if section.range.start >= scanned {
                self.search(file, scanned..section.range.start);
                self.scan_fatbins_only(file, section);
                scanned = section.range.end;
            }
        }
        self.search(file, scanned..file.len());
        for entry in &mut self.entries {
            let started =
                sections.partition_point(|section| section.range.start <= entry.file_offset);
            let section = sections[..started]
                .last()
                .filter(|last| last.range.contains(&entry.file_offset));
            entry.host_section = section.map(|section| section.name.clone());
        }
    }

    /// Here anything but a fatbin or zero padding is damage. What follows it is still read.
    fn scan_fatbins_only(&mut self, file: &[u8], section: &Section) {
        let file = &file[..section.range.end];
        let mut offset = section.range.start;
        if file[offset..].iter().all(|&byte| byte == 0) {
            let why = format!("section {} holds only zeros", section.name);
            self.faults.push(Fault::corrupt(why));
        }
        while let Some(padding) = file[offset..].iter().position(|&byte| byte != 0) {
            offset += padding;
            let parsed = match file[offset..].starts_with(&fatbin::MAGIC) {
                true => fatbin::parse(file, offset),
                false => Err(Fault::corrupt("it does not start as a fatbin does")),
            };
            match parsed {
                Ok((entries, end)) => {
                    self.add(entries, offset..end);
                    offset = end;
                }
                Err(fault) => {
                    self.faults
                        .push(fault.at(format_args!("fatbin at {offset:#x}")));
                    return self.search_fatbins(file, offset + 1..file.len(), |_, _| {});
                }
            }
        }
    }

    fn search(&mut self, file: &[u8], range: Range<usize>) {
        self.search_fatbins(file, range, |content, gap| content.search_cubins(file, gap));
    }

    /// The magic also occurs by chance and in code that checks it, so a failed parse may be no fault.
    fn search_fatbins(
        &mut self,
        file: &[u8],
        range: Range<usize>,
        mut on_gap: impl FnMut(&mut Self, Range<usize>),
    ) {
        let (file, finder) = (&file[..range.end], memmem::Finder::new(&fatbin::MAGIC));
        let (mut gap_start, mut offset) = (range.start, range.start);
        while self.broken_fatbins < MOST_BROKEN_FATBINS
            && let Some(found) = finder.find(&file[offset..])
        {
            let start = offset + found;
            offset = start + 1;
            match fatbin::parse(file, start) {
                Ok((entries, end)) => {
                    on_gap(self, gap_start..start);
                    self.add(entries, start..end);
                    (gap_start, offset) = (end, end);
                }
                Err(fault) => {
                    self.broken_fatbins += usize::from(fault.kind == FaultKind::Corrupt);
                    if fatbin::is_damaged(file, start) {
                        self.faults
                            .push(fault.at(format_args!("fatbin at {start:#x}")));
                    }
                }
            }
        }
        on_gap(self, gap_start..range.end);
    }

    fn search_cubins(&mut self, file: &[u8], gap: Range<usize>) {
        let (file, mut offset) = (&file[..gap.end], gap.start);
        while let Some(found) = memmem::find(&file[offset..], ELF_MAGIC) {
            let start = offset + found;
            offset = start + 1;
            if let Some(length) = cubin_length(&file[start..]) {
                offset = start + length;
                self.add_bare(ImageKind::Cubin, Packed::plain(start..offset));
            }
        }
    }
}

/// The length of the cubin that `bytes` start with, if they do: the end of its last table or section.
fn cubin_length(bytes: &[u8]) -> Option<usize> {
    let is_cubin = bytes.starts_with(ELF_MAGIC) && FileKind::of(bytes) == FileKind::Cubin;
    if !is_cubin || (bytes[4], u16_at(bytes, 58)?) != (2, 64) {
        return None;
    }
    let table_offset = u64_at(bytes, 40)?;
    let count = match u16_at(bytes, 60)? {
        0 => u64_at(bytes.get(usize::try_from(table_offset).ok()?..)?, 32)?,
        count => count.into(),
    };
    let table = range_within(table_offset, count.checked_mul(64)?, bytes.len())?;
    let segments = range_within(
        u64_at(bytes, 32)?,
        56 * u64::from(u16_at(bytes, 56)?),
        bytes.len(),
    )?;
    let sections = bytes[table.clone()].chunks_exact(64).filter_map(|header| {
        u32_at(header, 4).filter(|&kind| kind == 1)?;
        Some(range_within(u64_at(header, 24)?, u64_at(header, 32)?, bytes.len())?.end)
    });
    Some(sections.fold(table.end.max(segments.end).max(64), usize::max))
}
