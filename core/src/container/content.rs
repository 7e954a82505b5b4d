//! Finds the device code of one file.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem;

use super::host::{self, Section};
use super::kind::ELF_MAGIC;
use super::{Compression, Entry, Exports, FileKind, ImageKind, Offsets, Packed};
use super::{fatbin, offload, strings};
use crate::arch::{Form, Target};
use crate::binary::{range_within, u16_at, u32_at, u64_at};
use crate::error::{Fault, FaultKind};

/// Each may be read to the file's end before it fails, so a search gives up after this many.
const MOST_BROKEN_FATBINS: usize = 100;

/// What a file holds for a GPU.
#[derive(Clone, Default)]
pub struct Content {
    pub entries: Vec<Entry>,
    /// The bytes of all fatbins and bare images.
    pub device_size: u64,
    pub has_amd_code: bool,
    /// `None` if they cannot be told, or if there is no entry to ask about.
    pub exports: Option<Exports>,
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
        | FileKind::Tar
        | FileKind::Cpio
        | FileKind::Deb
        | FileKind::Rpm
        | FileKind::Compressed
        | FileKind::Container
        | FileKind::Cache
        | FileKind::Profile
        | FileKind::Source
        | FileKind::Other => {}
    }
    if !content.entries.is_empty() {
        content.exports = Exports::of(file, kind);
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
    /// Of cubins and PTX modules that lie at these places.
    pub fn of_images(bytes: &[u8], images: Vec<Range<usize>>) -> Self {
        let mut content = Self {
            exports: Some(Exports::default()),
            ..Self::default()
        };
        for range in images {
            let kind = match FileKind::of(&bytes[range.clone()]) {
                FileKind::Ptx => ImageKind::Ptx,
                _ => ImageKind::Cubin,
            };
            content.add_bare(kind, Packed::plain(range));
        }
        content
    }

    /// Notes where the entries lie in the next archive out.
    pub fn place_in_archive(&mut self, offsets: &Offsets) {
        let mut end = 0;
        for entry in &mut self.entries {
            // The members of a concatenated group share an offset, so each follows the last.
            let start = entry.file_offset.max(end);
            end = start + entry.file_size as usize;
            let inner = entry.stored.take().unwrap_or(start..end);
            entry.stored = Some(offsets.stored_range(inner));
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
            .filter(|section| section.holds_only_fatbins() || section.is_offloaded())
        {
            if section.range.start >= scanned {
                self.search(file, scanned..section.range.start);
                match section.is_offloaded() {
                    true => self.scan_offloaded(file, section),
                    false => self.scan_fatbins_only(file, section),
                }
                scanned = section.range.end;
            }
        }
        self.search(file, scanned..file.len());
        // A "fat" object has the fatbin in both forms.
        if self.entries.is_empty()
            && let Some(section) = offload::gcc_section(file, &sections)
        {
            self.add_bare(ImageKind::Unknown, Packed::plain(section.range.clone()));
        }
        for entry in &mut self.entries {
            let started =
                sections.partition_point(|section| section.range.start <= entry.file_offset);
            let section = sections[..started]
                .last()
                .filter(|last| last.range.contains(&entry.file_offset));
            entry.host_section = section.map(|section| section.name.clone());
        }
    }

    /// The images of one source file, one for each target, stand for its fatbin.
    fn scan_offloaded(&mut self, file: &[u8], section: &Section) {
        let images = offload::clang_images(file, section.range.clone());
        let mut targets = HashSet::new();
        for image in images
            .map_err(|it| self.faults.push(it))
            .unwrap_or_default()
        {
            self.has_amd_code |= image.triple.starts_with("amdgcn");
            let kind = match FileKind::of(&file[image.range.clone()]) {
                _ if !image.triple.starts_with("nvptx") => continue,
                FileKind::Cubin => ImageKind::Cubin,
                FileKind::Ptx => ImageKind::Ptx,
                FileKind::Fatbin => {
                    targets.clear();
                    self.search(file, image.range);
                    continue;
                }
                _ if file[image.range.clone()].starts_with(b"BC\xc0\xde") => ImageKind::LtoIr,
                _ => ImageKind::Unknown,
            };
            let target = image.arch.parse().ok().filter(|_| kind == ImageKind::LtoIr);
            let form = Form::Lto;
            let entry = Entry {
                target: target.map(|target| Target { form, ..target }),
                ..Entry::bare(kind, Packed::plain(image.range.clone()))
            };
            match targets.is_empty() || targets.contains(&image.arch) {
                true => targets.clear(),
                false => self.fatbins -= 1,
            }
            targets.insert(image.arch);
            self.add(vec![entry], image.range);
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
        self.search_fatbins(file, range, |content, gap| content.search_images(file, gap));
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

    fn search_images(&mut self, file: &[u8], gap: Range<usize>) {
        let mut offset = gap.start;
        for cubin in cubins_in(file, gap.clone()) {
            self.search_ptx(file, offset..cubin.start);
            offset = cubin.end;
            self.add_bare(ImageKind::Cubin, Packed::plain(cubin));
        }
        self.search_ptx(file, offset..gap.end);
    }

    fn search_ptx(&mut self, file: &[u8], gap: Range<usize>) {
        for module in strings::ptx_modules(file, gap) {
            match module {
                Ok(range) => self.add_bare(ImageKind::Ptx, Packed::plain(range)),
                Err(fault) => self.faults.push(fault),
            }
        }
    }
}

/// The whole cubins among other bytes.
pub fn cubins_in(file: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let (file, mut offset, mut cubins) = (&file[..range.end], range.start, Vec::new());
    while let Some(found) = memmem::find(&file[offset..], ELF_MAGIC) {
        let start = offset + found;
        offset = start + 1;
        if let Some(length) = cubin_length(&file[start..]) {
            offset = start + length;
            cubins.push(start..offset);
        }
    }
    cubins
}

/// The length of the cubin that `bytes` start with, if they do: the end of its last table or section.
pub fn cubin_length(bytes: &[u8]) -> Option<usize> {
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
