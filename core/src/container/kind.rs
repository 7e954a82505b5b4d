//! Recognises a file by its first bytes.

use encoding_rs::Encoding;

use super::{Codec, cpio, fatbin, rpm, tar};
use crate::binary::{u16_at, until_nul};
use crate::ptx;

pub const ELF_MAGIC: &[u8] = b"\x7fELF";
const EM_CUDA: u16 = 190;

crate::named! {
    /// The values of `files.kind`.
    FileKind {
        Cubin = "cubin",
        Fatbin = "fatbin",
        Ptx = "ptx",
        Sass = "sass",
        Elf = "elf",
        Pe = "pe",
        Coff = "coff",
        Archive = "archive",
        Zip = "zip",
        /// Plain or compressed, as is `Cpio`.
        Tar = "tar",
        Cpio = "cpio",
        Deb = "deb",
        Rpm = "rpm",
        /// One compressed file. [`FileKind::of`] says this of a compressed archive too.
        Compressed = "compressed",
        /// A container image. [`FileKind::of`] sees a tar archive.
        Container = "container",
        /// An entry of a JIT cache, in that cache's own format. [`FileKind::of`] does not know it.
        Cache = "cache",
        /// What a profiler wrote. [`FileKind::of`] does not know it.
        Profile = "profile",
        /// A `.cu` file that the user named. [`FileKind::of`] does not know it either.
        Source = "source",
        Other = "other",
    }
}

impl FileKind {
    /// How much of a file [`FileKind::of`] looks at. A licence may stand before PTX's `.version`.
    pub const HEAD_BYTES: usize = 16 << 10;

    /// Whether it holds other files.
    pub fn has_members(self) -> bool {
        use FileKind::*;
        matches!(
            self,
            Archive | Zip | Tar | Cpio | Deb | Rpm | Compressed | Container
        )
    }

    pub fn of(bytes: &[u8]) -> Self {
        let head = &bytes[..bytes.len().min(Self::HEAD_BYTES)];
        let starts = |magic: &[u8]| head.starts_with(magic);
        match head {
            _ if starts(ELF_MAGIC) && u16_at(head, 18) == Some(EM_CUDA) => Self::Cubin,
            _ if starts(ELF_MAGIC) => Self::Elf,
            _ if starts(&fatbin::MAGIC) => Self::Fatbin,
            _ if starts(b"!<arch>\ndebian-binary") => Self::Deb,
            _ if starts(b"!<arch>\n") || starts(b"!<thin>\n") => Self::Archive,
            _ if starts(b"PK\x03\x04") || starts(b"PK\x05\x06") => Self::Zip,
            _ if is_zip_application(head) => Self::Zip,
            _ if starts(rpm::MAGIC) => Self::Rpm,
            _ if tar::is_tar(head) => Self::Tar,
            _ if cpio::is_cpio(head) => Self::Cpio,
            _ if Codec::of(head).is_some() => Self::Compressed,
            _ => match object::FileKind::parse(head) {
                Ok(object::FileKind::Pe32 | object::FileKind::Pe64) => Self::Pe,
                // A COFF object has no magic, only a machine number; it has no optional header either.
                Ok(object::FileKind::Coff) if u16_at(head, 16) == Some(0) => Self::Coff,
                Ok(object::FileKind::CoffBig) => Self::Coff,
                _ => Self::of_text(head),
            },
        }
    }

    /// Most files of an image come here, and only one with a byte-order mark needs decoding.
    fn of_text(head: &[u8]) -> Self {
        let decoded = Encoding::for_bom(head).map(|_| encoding_rs::UTF_8.decode(head).0);
        match decoded.as_deref().map_or(head, str::as_bytes) {
            text if ptx::is_ptx(text) => Self::Ptx,
            text if is_sass_listing(text) => Self::Sass,
            _ => Self::Other,
        }
    }
}

/// A script with a zip archive after it, as Python's zipapp and pex write.
fn is_zip_application(head: &[u8]) -> bool {
    head.starts_with(b"#!") && memchr::memmem::find(until_nul(head), b"\nPK\x03\x04").is_some()
}

/// Whether the text begins as the output of `cuobjdump -sass` or `nvdisasm` does.
fn is_sass_listing(text: &[u8]) -> bool {
    const STARTS: [&str; 9] = [
        "Fatbin elf code:",
        "Fatbin ptx code:",
        "code for sm_",
        ".target\tsm_",
        ".target sm_",
        ".headerflags",
        "Function : ",
        "//--------------------- .text.",
        "/*0000*/",
    ];
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    // cuobjdump names each member of an archive first.
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"member "));
    first.is_some_and(|line| STARTS.iter().any(|it| line.starts_with(it.as_bytes())))
}
