//! What is known of an image before it is unpacked.

use std::ops::Range;
use std::sync::Arc;

use super::Packed;
use crate::arch::Target;

/// The values of `images.kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Cubin,
    Ptx,
    /// The text of a cubin's disassembly.
    Sass,
    LtoIr,
    TileIr,
    Unknown,
}

impl ImageKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::Sass => "sass",
            Self::LtoIr => "lto_ir",
            Self::TileIr => "tile_ir",
            Self::Unknown => "unknown",
        }
    }
}

/// An image's place in its file, and what its fatbin says of it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: ImageKind,
    pub target: Option<Target>,
    /// Where the entry starts in the file.
    pub file_offset: usize,
    /// Header and payload. The members of a concatenated group share its bytes by size.
    pub file_size: u64,
    pub payload: Packed,
    /// For a member of a concatenated group: its part of the unpacked payload.
    pub part: Option<Range<usize>>,
    /// Counts the file's fatbins. A bare image counts as a fatbin of its own.
    pub fatbin: usize,
    pub host_section: Option<Arc<str>>,
    /// Major and minor: the ISA version of PTX.
    pub version: Option<(u32, u32)>,
    /// The source path, where the compiler recorded it.
    pub identifier: Option<String>,
    pub options: Option<String>,
    /// Whether the payload is scrambled, as that of LTO-IR is.
    pub is_obfuscated: bool,
}

impl Entry {
    /// An image with no fatbin around it.
    pub fn bare(kind: ImageKind, payload: Packed) -> Self {
        Self {
            kind,
            target: None,
            file_offset: payload.range.start,
            file_size: payload.range.len() as u64,
            payload,
            part: None,
            fatbin: 0,
            host_section: None,
            version: None,
            identifier: None,
            options: None,
            is_obfuscated: false,
        }
    }

    /// The uncompressed size.
    pub fn size(&self) -> u64 {
        (self.part.as_ref()).map_or(self.payload.size, |part| part.len() as u64)
    }

    /// Whether it lies where `-rdc` keeps the inputs of the device linker. PE cuts the name short.
    pub fn is_linker_input(&self) -> bool {
        (self.host_section.as_ref()).is_some_and(|name| name.starts_with("__nv_rel"))
    }
}
