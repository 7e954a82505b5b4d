//! The sections of a host binary. They label what a scan finds, and show whether the file is whole.

use std::ops::Range;
use std::sync::Arc;

use object::{Object, ObjectSection, ObjectSegment};

use super::FileKind;
use crate::binary::{overlap_too_much, range_within, u16_at, u32_at, u64_at};
use crate::error::Fault;

pub struct Section {
    pub name: Arc<str>,
    pub range: Range<usize>,
}

impl Section {
    /// Whether nvcc fills it with nothing but fatbins. PE cuts names to eight bytes.
    pub fn holds_only_fatbins(&self) -> bool {
        matches!(
            &*self.name,
            ".nv_fatbin" | ".nv_fatb" | "__nv_relfatbin" | "__nv_rel"
        )
    }

    /// Whether it is where clang keeps device code for the linker.
    pub fn is_offloaded(&self) -> bool {
        &*self.name == ".llvm.offloading"
    }

    pub fn holds_amd_code(&self) -> bool {
        self.name.starts_with(".hip_fat")
    }
}

/// The sections that have bytes, in file order.
pub fn sections(file: &[u8], kind: FileKind) -> Result<Vec<Section>, Fault> {
    let cut =
        |what: &str| Fault::truncated(format!("{what} ends past the file's {} bytes", file.len()));
    let object = object::File::parse(file).map_err(|error| match declared_length(file, kind) {
        Some(length) if length <= file.len() as u64 => Fault::corrupt(error),
        _ => cut("a table of its headers"),
    })?;
    let names = object
        .sections()
        .map(|section| section.name_bytes().map_or(0, <[u8]>::len));
    if overlap_too_much(names, file.len()) {
        return Err(Fault::corrupt("the names of its sections overlap"));
    }
    let mut sections = Vec::new();
    for section in object.sections() {
        if let Some((offset, size @ 1..)) = section.file_range() {
            let name = String::from_utf8_lossy(section.name_bytes().unwrap_or_default());
            let range = range_within(offset, size, file.len())
                .ok_or_else(|| cut(&format!("section {name}")))?;
            sections.push(Section {
                name: name.into(),
                range,
            });
        }
    }
    // A library stripped of its section headers still has segments.
    let mut segments = object.segments().map(|segment| segment.file_range());
    if sections.is_empty()
        && segments.any(|(offset, size)| range_within(offset, size, file.len()).is_none())
    {
        return Err(cut("a segment"));
    }
    sections.sort_by_key(|section| section.range.start);
    Ok(sections)
}

/// The least length that the file's own header implies.
fn declared_length(file: &[u8], kind: FileKind) -> Option<u64> {
    match (kind, file.get(4)?) {
        (FileKind::Elf, 1) => {
            Some(u64::from(u32_at(file, 32)?) + 40 * u64::from(u16_at(file, 48)?))
        }
        (FileKind::Elf, _) => u64_at(file, 40)?.checked_add(64 * u64::from(u16_at(file, 60)?)),
        // PE and COFF keep their symbols last, so a cut is the likely cause.
        _ => None,
    }
}
