//! Device code that clang and GCC leave for the linker to compile or pack.

use std::ops::Range;

use memchr::memmem;

use super::host::Section;
use crate::binary::{range_within, text_at, u32_at, u64_at};
use crate::error::Fault;

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;
/// Real images have three keys, and real binaries an entry for each target.
const MOST_ITEMS: u64 = 64;
const MOST_TEXT_BYTES: usize = 64;

/// An image in clang's `.llvm.offloading` section.
pub struct Offloaded {
    pub range: Range<usize>,
    pub triple: String,
    pub arch: String,
}

/// The section holds binaries back to back: a header, entries, keys and values, and the images.
pub fn clang_images(file: &[u8], section: Range<usize>) -> Result<Vec<Offloaded>, Fault> {
    let (file, mut offset) = (&file[..section.end], section.start);
    let mut images: Vec<Offloaded> = Vec::new();
    while let Some(padding) = file[offset..].iter().position(|&byte| byte != 0) {
        offset += padding;
        offset = read_binary(file, offset, &mut images).ok_or_else(|| {
            Fault::corrupt(format!("the offload binary at {offset:#x} cannot be read"))
        })?;
    }
    Ok(images)
}

fn read_binary(file: &[u8], start: usize, images: &mut Vec<Offloaded>) -> Option<usize> {
    file[start..].starts_with(MAGIC).then_some(())?;
    let size = u64_at(file, start + 8).filter(|&size| size >= HEADER_BYTES)?;
    let binary = &file[range_within(start as u64, size, file.len())?];
    let table = |offset, count: u64, width: u64| {
        let range = range_within(offset, count.min(MOST_ITEMS) * width, binary.len());
        Some(binary[range.filter(|_| count <= MOST_ITEMS)?].chunks_exact(width as usize))
    };
    let text = |offset: u64| {
        let rest = binary.get(offset as usize..)?;
        text_at(&rest[..rest.len().min(MOST_TEXT_BYTES)], 0)
    };
    let count = match u32_at(binary, 4)? {
        1 => 1,
        2 => u64_at(binary, 24)?,
        _ => return None,
    };
    let mut end = 0;
    for entry in table(u64_at(binary, 16)?, count, ENTRY_BYTES)? {
        let pairs = table(u64_at(entry, 8)?, u64_at(entry, 16)?, 16)?;
        let value = |key: &str| {
            let is_key = |pair: &&[u8]| u64_at(pair, 0).and_then(text).is_some_and(|it| it == key);
            Some(text(u64_at(pairs.clone().find(is_key)?, 8)?)?.into_owned())
        };
        let range = range_within(u64_at(entry, 24)?, u64_at(entry, 32)?, binary.len())?;
        end = Some(range.end).filter(|_| range.start >= end)?;
        images.push(Offloaded {
            range: start + range.start..start + range.end,
            triple: value("triple").unwrap_or_default(),
            arch: value("arch").unwrap_or_default(),
        });
    }
    Some(start + binary.len())
}

/// Under `-flto`, GCC keeps nvcc's fatbin as compressed assembly text, and OpenMP's device code in
/// its own form. Neither names a target.
pub fn gcc_section<'a>(file: &[u8], sections: &'a [Section]) -> Option<&'a Section> {
    let named = |start| sections.iter().filter(move |it| it.name.starts_with(start));
    let symbols = named(".gnu.lto_.symtab").next();
    let registers = symbols.and_then(|it| memmem::find(&file[it.range.clone()], b"__cudaRegister"));
    let fatbins = named(".gnu.lto_.asm").filter(|_| registers.is_some());
    fatbins.chain(named(".gnu.offload_lto_.decls")).next()
}
