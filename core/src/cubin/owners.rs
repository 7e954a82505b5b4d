//! Which function each section of a cubin, and each entry of its common tables, exists for.

use std::borrow::Cow;
use std::collections::VecDeque;

use foldhash::{HashMap, HashMapExt};

use super::elf::{
    SECTION_HEADER_BYTES, SHT_CUDA_INFO, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB, SYMBOL_BYTES,
};
use super::{Cubin, Elf, attributes};
use crate::binary::{u16_at, u32_at};

const SHT_MERCURY_RELA: u32 = 0x7000_0082;
const SHT_MERCURY_INFO: u32 = 0x7000_0083;
const SHT_MERCURY_SYMTAB: u32 = 0x7000_0085;
const SHT_NOTE: u32 = 7;
const SHF_EXECINSTR: u64 = 4;
const MERCURY_CODE: &str = ".nv.capmerc.text.";

/// The index of a function, if there is one.
type Owner = Option<u32>;

/// The bytes of one table that exist for each function.
pub struct Shares {
    sizes: Vec<usize>,
    /// The functions that have any.
    owners: Vec<u32>,
}

impl Shares {
    pub fn among(functions: usize) -> Self {
        let (sizes, owners) = (vec![0; functions], Vec::new());
        Self { sizes, owners }
    }

    fn add(&mut self, owner: Owner, size: usize) {
        if let Some(owner) = owner {
            let sum = &mut self.sizes[owner as usize];
            if *sum == 0 {
                self.owners.push(owner);
            }
            *sum += size;
        }
    }

    /// Leaves none, for the next table.
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, usize)> {
        (self.owners.drain(..)).map(|it| (it, std::mem::take(&mut self.sizes[it as usize])))
    }
}

pub struct Owners<'a> {
    elf: &'a Elf,
    names: Vec<Cow<'a, str>>,
    /// A linked cubin may hold several functions of one name.
    by_name: HashMap<Cow<'a, str>, VecDeque<u32>>,
    sections: Vec<Owner>,
    symbols: Vec<Owner>,
    mercury_symbols: Vec<Owner>,
    /// The string table, offset and owner of each name that a function uses, in order.
    strings: Vec<(usize, usize, u32)>,
}

impl<'a> Owners<'a> {
    pub fn of(cubin: &'a Cubin) -> Self {
        let elf = &cubin.elf;
        let mut owners = Self {
            elf,
            names: Vec::new(),
            by_name: HashMap::with_capacity(cubin.functions.len()),
            sections: vec![None; elf.sections.len()],
            symbols: Vec::new(),
            mercury_symbols: Vec::new(),
            strings: Vec::new(),
        };
        for (index, function) in (0..).zip(&cubin.functions) {
            let name = elf.symbol_name(&elf.symbols[function.symbol]);
            (owners.by_name.entry(name.clone()).or_default()).push_back(index);
            owners.names.push(name);
            owners.sections[function.section].get_or_insert(index);
        }
        owners.follow_sections();
        owners.follow_symbols();
        // They come in a few ascending runs, which the stable sort merges.
        owners.strings.sort();
        owners
    }

    pub fn of_section(&self, index: usize) -> Owner {
        *self.sections.get(index)?
    }

    pub fn share_headers(&self, shares: &mut Shares) {
        (self.sections.iter()).for_each(|&owner| shares.add(owner, SECTION_HEADER_BYTES));
    }

    /// The entries that belong to functions, in a section that belongs to none.
    pub fn share_entries(&self, index: usize, shares: &mut Shares) {
        let (kind, data) = (self.elf.sections[index].kind, self.elf.data(index));
        let symbols = match kind {
            SHT_MERCURY_RELA | SHT_MERCURY_INFO | SHT_MERCURY_SYMTAB => &self.mercury_symbols,
            _ => &self.symbols,
        };
        let mut add = |symbol: Option<usize>, size| {
            shares.add(symbol.and_then(|it| *symbols.get(it)?), size);
        };
        match kind {
            SHT_SYMTAB | SHT_MERCURY_SYMTAB => {
                (0..data.len() / SYMBOL_BYTES).for_each(|it| add(Some(it), SYMBOL_BYTES))
            }
            SHT_REL | SHT_RELA | SHT_MERCURY_RELA => {
                let size = if kind == SHT_REL { 16 } else { 24 };
                (data.chunks_exact(size))
                    .for_each(|it| add(u32_at(it, 12).map(|it| it as usize), size))
            }
            SHT_CUDA_INFO | SHT_MERCURY_INFO => (attributes::records(data).map_while(Result::ok))
                .for_each(|record| add(record.symbol(), 4 + record.payload.len())),
            SHT_STRTAB => self.share_strings(index, shares),
            _ => {}
        }
    }

    /// A section belongs to the function whose code, or whose other section, it points to.
    fn follow_sections(&mut self) {
        let elf = self.elf;
        let mut pointing = Vec::new();
        for (index, section) in elf.sections.iter().enumerate() {
            if (elf.section_name_onward(section)).starts_with(MERCURY_CODE.as_bytes()) {
                let name = elf.section_name(section);
                let namesakes = self.by_name.get_mut(&name[MERCURY_CODE.len()..]);
                self.sections[index] = namesakes.and_then(|namesakes| {
                    namesakes.rotate_left(1);
                    namesakes.back().copied()
                });
            } else if section.flags & SHF_EXECINSTR == 0
                && ![SHT_SYMTAB, SHT_MERCURY_SYMTAB, SHT_NOTE].contains(&section.kind)
            {
                pointing.push((index, section.info as usize));
            }
        }
        // Twice, since relocations point to a constant bank, which points to the code.
        for &(index, target) in pointing.iter().chain(&pointing) {
            self.sections[index] = self.sections[index].or(self.of_section(target));
        }
        let named = elf.sections.iter().zip(&self.sections);
        self.strings.extend(named.filter_map(|(section, owner)| {
            Some((elf.section_names, section.name as usize, (*owner)?))
        }));
    }

    /// A symbol belongs to the function whose section it is in.
    fn follow_symbols(&mut self) {
        let elf = self.elf;
        if let Some(table) = elf.symbol_table {
            let symbols = elf.symbols.iter().map(|s| (s.name, s.section));
            self.symbols = self.own_symbols(table, symbols);
        }
        if let Some(table) = (elf.sections.iter()).position(|s| s.kind == SHT_MERCURY_SYMTAB) {
            let entries = elf.data(table).chunks_exact(SYMBOL_BYTES);
            let read = |entry| Some((u32_at(entry, 0)?, u16_at(entry, 6).map(usize::from)));
            self.mercury_symbols = self.own_symbols(table, entries.filter_map(read));
        }
    }

    fn own_symbols(
        &mut self,
        table: usize,
        names_and_sections: impl Iterator<Item = (u32, Option<usize>)>,
    ) -> Vec<Owner> {
        let strings = self.elf.sections[table].link as usize;
        let own = |(name, section): (u32, Option<usize>)| {
            let owner = self.of_section(section?)?;
            if name > 0 {
                self.strings.push((strings, name as usize, owner));
            }
            Some(owner)
        };
        names_and_sections.map(own).collect()
    }

    fn share_strings(&self, table: usize, shares: &mut Shares) {
        let data = self.elf.data(table);
        let mut used = &self.strings[self.strings.partition_point(|used| used.0 < table)..];
        let (mut start, mut latest) = (0, None);
        for end in memchr::memchr_iter(0, data) {
            let count = (used.iter().take_while(|u| u.0 == table && u.1 <= end)).count();
            let user = used.split_off(..count).and_then(|users| users.first());
            let owner =
                (user.map(|user| user.2)).or_else(|| self.named_in(&data[start..end], &mut latest));
            shares.add(owner, end + 1 - start);
            start = end + 1;
        }
    }

    /// ptxas also stores the names of sections that it then leaves out: `.nv.shared.<function>`.
    /// Those of one function lie together, so the `latest` to be found is tried first.
    fn named_in(&self, string: &[u8], latest: &mut Owner) -> Owner {
        let stem =
            latest.and_then(|owner| string.strip_suffix(self.names[owner as usize].as_bytes()));
        if !stem.is_some_and(|stem| stem.ends_with(b".")) {
            let name = &string[memchr::memrchr(b'.', string)? + 1..];
            let namesakes = self.by_name.get(str::from_utf8(name).ok()?)?;
            *latest = namesakes.front().copied();
        }
        *latest
    }
}
