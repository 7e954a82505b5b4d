//! The ELF tables of a cubin.
//!
//! General readers refuse what cubins do on purpose: sections of processor-specific types that have
//! a size but no bytes, and sections that share bytes.

use std::borrow::Cow;
use std::ops::Range;

use crate::binary::{overlap_too_much, range_within, text_at, u16_at, u32_at, u64_at, until_nul};
use crate::container::{Bytes, FileKind};
use crate::error::Fault;

pub const HEADER_BYTES: usize = 64;
pub const SECTION_HEADER_BYTES: usize = 64;
pub const SYMBOL_BYTES: usize = 24;

pub const SHT_SYMTAB: u32 = 2;
pub const SHT_STRTAB: u32 = 3;
pub const SHT_RELA: u32 = 4;
pub const SHT_REL: u32 = 9;
pub const SHT_CUDA_INFO: u32 = 0x7000_0000;
const SHT_NULL: u32 = 0;
const SHT_NOBITS: u32 = 8;
const SHT_SYMTAB_SHNDX: u32 = 18;
/// Global, local, shared and reserved shared memory before linking.
const SHT_CUDA_NOBITS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

const SHN_LORESERVE: u16 = 0xff00;
const SHN_XINDEX: u16 = 0xffff;
const STT_FUNC: u8 = 2;
const STT_SECTION: u8 = 3;
const STO_CUDA_ENTRY: u8 = 0x10;
/// Far above any real name.
const MAX_NAME_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Section {
    /// Offset of the name in the table of section names.
    pub name: u32,
    pub kind: u32,
    pub flags: u64,
    /// Its bytes in the image; empty if it has none.
    pub range: Range<usize>,
    /// Its size in memory.
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// Offset of the name in the string table.
    pub name: u32,
    pub info: u8,
    pub other: u8,
    /// `None` if the symbol is undefined or absolute.
    pub section: Option<usize>,
    pub value: u64,
    pub size: u64,
}

impl Symbol {
    pub fn is_function(&self) -> bool {
        self.info & 0xf == STT_FUNC
    }

    pub fn is_section(&self) -> bool {
        self.info & 0xf == STT_SECTION
    }

    pub fn is_kernel(&self) -> bool {
        self.is_function() && self.other & STO_CUDA_ENTRY != 0
    }

    pub fn binding(&self) -> Option<&'static str> {
        ["local", "global", "weak"]
            .get(usize::from(self.info >> 4))
            .copied()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: usize,
    pub kind: u32,
    /// `None` if the addend is in the relocated bytes.
    pub addend: Option<i64>,
}

pub struct Elf {
    pub bytes: Bytes,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// Where the section headers are.
    pub section_table: Range<usize>,
    /// The index of the section that holds section names.
    pub section_names: usize,
    /// The index of the symbol table. Mercury's is ignored.
    pub symbol_table: Option<usize>,
}

impl Elf {
    pub fn parse(bytes: Bytes) -> Result<Self, Fault> {
        if FileKind::of(&bytes) != FileKind::Cubin {
            return Err(Fault::corrupt("it does not start as a cubin does"));
        }
        if bytes[4..6] != [2, 1] {
            return Err(Fault::unsupported("it is not a 64-bit little-endian cubin"));
        }
        let section_table =
            section_table(&bytes).ok_or_else(|| cut(&bytes, "its section table"))?;
        program_table(&bytes).ok_or_else(|| cut(&bytes, "its segment table"))?;
        let sections = (bytes[section_table.clone()]
            .chunks_exact(SECTION_HEADER_BYTES)
            .enumerate())
        .map(|(index, header)| {
            section(header, bytes.len()).ok_or_else(|| cut(&bytes, &format!("section {index}")))
        })
        .collect::<Result<Vec<_>, _>>()?;
        let section_names = match u16_at(&bytes, 62).unwrap_or(0) {
            SHN_XINDEX => sections.first().map_or(0, |first| first.link as usize),
            index => index.into(),
        };
        if section_names == 0 || section_names >= sections.len() {
            return Err(Fault::corrupt("it has no table of section names"));
        }
        let symbol_table = sections
            .iter()
            .position(|section| section.kind == SHT_SYMTAB);
        let symbols = Vec::new();
        let mut elf = Self {
            bytes,
            sections,
            symbols,
            section_table,
            section_names,
            symbol_table,
        };
        let contents = elf.sections.iter().map(|section| section.range.len());
        if overlap_too_much(contents, elf.bytes.len()) {
            return Err(Fault::corrupt("its sections overlap"));
        }
        elf.symbols = elf.read_symbols()?;
        if overlap_too_much(elf.shared_name_lengths(), elf.bytes.len()) {
            return Err(Fault::corrupt(
                "the names of its sections or symbols overlap",
            ));
        }
        Ok(elf)
    }

    /// The bytes of a section; empty if there is no such section.
    pub fn data(&self, section: usize) -> &[u8] {
        (self.sections.get(section)).map_or(&[], |section| &self.bytes[section.range.clone()])
    }

    pub fn section_name(&self, section: &Section) -> Cow<'_, str> {
        name_at(self.data(self.section_names), section.name)
    }

    /// The name's bytes and all that follow it, for tests of a prefix that read no long name.
    pub fn section_name_onward(&self, section: &Section) -> &[u8] {
        self.data(self.section_names)
            .get(section.name as usize..)
            .unwrap_or_default()
    }

    pub fn symbol_name(&self, symbol: &Symbol) -> Cow<'_, str> {
        name_at(self.symbol_names(), symbol.name)
    }

    /// The index of the first section with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| {
            let rest = self
                .section_name_onward(section)
                .strip_prefix(name.as_bytes());
            rest.is_some_and(|rest| until_nul(rest).is_empty())
        })
    }

    /// Where the program headers are.
    pub fn program_table(&self) -> Range<usize> {
        program_table(&self.bytes).unwrap_or_default()
    }

    /// The entries of a relocation section, whose `info` is the section that they apply to.
    pub fn relocations(&self, section: usize) -> impl Iterator<Item = Relocation> + '_ {
        let (entries, size) = match self.sections.get(section).map(|section| section.kind) {
            Some(SHT_RELA) => (self.data(section), 24),
            Some(SHT_REL) => (self.data(section), 16),
            _ => (&[][..], 16),
        };
        entries.chunks_exact(size).filter_map(|entry| {
            Some(Relocation {
                offset: u64_at(entry, 0)?,
                kind: u32_at(entry, 8)?,
                symbol: u32_at(entry, 12)? as usize,
                addend: u64_at(entry, 16).map(u64::cast_signed),
            })
        })
    }

    fn symbol_names(&self) -> &[u8] {
        (self.symbol_table).map_or(&[], |table| self.data(self.sections[table].link as usize))
    }

    /// The lengths of the names that may share bytes with an earlier one.
    fn shared_name_lengths(&self) -> impl Iterator<Item = usize> {
        let sections = self.sections.iter().map(|it| it.name);
        let symbols = self.symbols.iter().map(|it| it.name);
        shared_lengths(self.data(self.section_names), sections)
            .chain(shared_lengths(self.symbol_names(), symbols))
    }

    fn read_symbols(&self) -> Result<Vec<Symbol>, Fault> {
        let Some(table) = self.symbol_table else {
            return Ok(Vec::new());
        };
        let is_extension =
            |section: &Section| section.kind == SHT_SYMTAB_SHNDX && section.link as usize == table;
        let large_indices = self
            .sections
            .iter()
            .position(is_extension)
            .map_or(&[][..], |at| self.data(at));
        let names = self.symbol_names().len();
        let read = |index: usize, entry: &[u8]| {
            let section = match u16_at(entry, 6)? {
                SHN_XINDEX => Some(u32_at(large_indices, index * 4)? as usize),
                0 | SHN_LORESERVE.. => None,
                section => Some(section.into()),
            };
            let symbol = Symbol {
                name: u32_at(entry, 0)?,
                info: entry[4],
                other: entry[5],
                section,
                value: u64_at(entry, 8)?,
                size: u64_at(entry, 16)?,
            };
            let is_sound =
                (symbol.name as usize) < names && section.is_none_or(|at| at < self.sections.len());
            is_sound.then_some(symbol)
        };
        (self.data(table).chunks(SYMBOL_BYTES).enumerate())
            .map(|(index, entry)| {
                read(index, entry).ok_or_else(|| {
                    Fault::corrupt(format!("symbol {index} points outside its tables"))
                })
            })
            .collect()
    }
}

/// Names that each start a string of their own share nothing, and can be megabytes to read.
fn shared_lengths(table: &[u8], offsets: impl Iterator<Item = u32>) -> impl Iterator<Item = usize> {
    // A bit for each offset.
    let mut starts = vec![0_u8; table.len() / 8 + 1];
    let mut is_new = move |at: usize| {
        let before = starts[at / 8];
        starts[at / 8] |= 1 << (at % 8);
        starts[at / 8] != before
    };
    let mut is_own = move |at: usize| at > 0 && table.get(at - 1) == Some(&0) && is_new(at);
    (offsets.map(|at| at as usize))
        .filter(move |&at| !is_own(at))
        .map(|at| table.get(at..).map_or(0, |name| until_nul(name).len()))
}

fn name_at(table: &[u8], offset: u32) -> Cow<'_, str> {
    let onward = table.get(offset as usize..).unwrap_or_default();
    text_at(&onward[..onward.len().min(MAX_NAME_BYTES)], 0).unwrap_or_default()
}

fn cut(bytes: &[u8], what: &str) -> Fault {
    Fault::truncated(format!(
        "{what} ends past the cubin's {} bytes",
        bytes.len()
    ))
}

fn section_table(bytes: &[u8]) -> Option<Range<usize>> {
    let offset = u64_at(bytes.get(..HEADER_BYTES)?, 40)?;
    let count = match u16_at(bytes, 60)? {
        // From 65,280 sections on, the count is the size of section 0.
        0 => u64_at(bytes.get(usize::try_from(offset).ok()?..)?, 32)?,
        count => count.into(),
    };
    range_within(
        offset,
        count.checked_mul(SECTION_HEADER_BYTES as u64)?,
        bytes.len(),
    )
}

fn program_table(bytes: &[u8]) -> Option<Range<usize>> {
    match u64::from(u16_at(bytes, 54)?) * u64::from(u16_at(bytes, 56)?) {
        0 => Some(0..0),
        size => range_within(u64_at(bytes, 32)?, size, bytes.len()),
    }
}

fn section(header: &[u8], limit: usize) -> Option<Section> {
    let (kind, size) = (u32_at(header, 4)?, u64_at(header, 32)?);
    let has_bytes =
        size > 0 && ![SHT_NULL, SHT_NOBITS].contains(&kind) && !SHT_CUDA_NOBITS.contains(&kind);
    Some(Section {
        name: u32_at(header, 0)?,
        kind,
        flags: u64_at(header, 8)?,
        range: if has_bytes {
            range_within(u64_at(header, 24)?, size, limit)?
        } else {
            0..0
        },
        size,
        link: u32_at(header, 40)?,
        info: u32_at(header, 44)?,
        align: u64_at(header, 48)?,
    })
}
