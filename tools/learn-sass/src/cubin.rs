//! Cubins: real ones as a source of words, and an empty one that carries words to nvdisasm.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use crate::sass::Word;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Each distinct word in the code of some cubins once `normalize`d, rising, with its count.
pub fn words(cubins: &[PathBuf], normalize: fn(Word) -> Word) -> Result<Vec<(Word, u64)>> {
    let mut counts = HashMap::default();
    for path in cubins {
        let failed = || format!("cannot read {}", path.display());
        let bytes = fs::read(path).with_context(failed)?;
        for section in Elf::parse(&*bytes).with_context(failed)?.sections() {
            if section.name()?.starts_with(".text.") {
                for word in Word::all(section.data()?) {
                    *counts.entry(normalize(word)).or_insert(0) += 1;
                }
            }
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();
    Ok(counts)
}

pub fn code(words: &[Word]) -> Vec<u8> {
    words.iter().flat_map(|word| word.0.to_le_bytes()).collect()
}

/// A compiled empty kernel. nvdisasm shows the use of registers only for code inside a cubin.
pub struct Carrier {
    bytes: Vec<u8>,
    section_header: usize,
    symbol: usize,
}

impl Carrier {
    pub const PTX: &str =
        ".version 6.0\n.target sm_70\n.address_size 64\n.entry carrier() { ret; }";
    const EXIT: Word = Word(0x000f_ea00_0380_0000 << 64 | 0x794d);
    const MOST_REGISTERS: u8 = 254;
    const REGISTER_COUNT: [u8; 4] = [0x04, 0x2f, 0x08, 0x00];

    /// Reads what ptxas made of [`Carrier::PTX`], and lets it use every register.
    pub fn read(path: &Path) -> Result<Carrier> {
        let original = fs::read(path)?;
        let elf = Elf::parse(&*original)?;
        let section = |name| (elf.section_by_name(name)).with_context(|| format!("no {name}"));
        let start = |name| anyhow::Ok(section(name)?.file_range().unwrap_or_default().0 as usize);
        let kernel = elf.symbol_by_name("carrier").context("no kernel")?;
        let headers = elf.elf_header().e_shoff.get(LittleEndian) as usize;
        let section_header = headers + 64 * section(".text.carrier")?.index().0;
        let count = (section(".nv.info")?.data()?.windows(4))
            .position(|head| head == Self::REGISTER_COUNT)
            .context("no register count")?;

        let mut bytes = original.clone();
        bytes[start(".nv.info")? + count + 8] = Self::MOST_REGISTERS;
        // Older cubins repeat the count in the top byte of `sh_info`.
        if bytes[section_header + 47] != 0 {
            bytes[section_header + 47] = Self::MOST_REGISTERS;
        }
        bytes.resize(bytes.len().next_multiple_of(128), 0);
        Ok(Carrier {
            bytes,
            section_header,
            symbol: start(".symtab")? + 24 * kernel.index().0,
        })
    }

    /// The cubin, with `words` as the kernel's code.
    pub fn with(&self, words: &[Word]) -> Vec<u8> {
        let code = [code(words), code(&[Self::EXIT])].concat();
        let mut cubin = [&self.bytes[..], &code].concat();
        for (at, value) in [
            (self.section_header + 24, self.bytes.len()),
            (self.section_header + 32, code.len()),
            (self.symbol + 16, code.len()),
        ] {
            cubin[at..at + 8].copy_from_slice(&(value as u64).to_le_bytes());
        }
        cubin
    }
}
