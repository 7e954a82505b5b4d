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
/// A function, and bytes of a table that exist for it.
pub type Share = (u32, usize);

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

    pub fn name(&self, function: u32) -> &str {
        &self.names[function as usize]
    }

    pub fn of_section(&self, index: usize) -> Owner {
        *self.sections.get(index)?
    }

    pub fn section_headers(&self) -> Vec<Share> {
        shares(self.sections.iter().copied(), SECTION_HEADER_BYTES)
    }

    /// The entries that belong to functions, in a section that belongs to none.
    pub fn entries(&self, index: usize) -> Vec<Share> {
        let (kind, data) = (self.elf.sections[index].kind, self.elf.data(index));
        let symbols = match kind {
            SHT_MERCURY_RELA | SHT_MERCURY_INFO | SHT_MERCURY_SYMTAB => &self.mercury_symbols,
            _ => &self.symbols,
        };
        let owner = |symbol: usize| *symbols.get(symbol)?;
        let relocations = |size| {
            let entries = data.chunks_exact(size);
            shares(entries.map(|e| owner(u32_at(e, 12)? as usize)), size)
        };
        match kind {
            SHT_SYMTAB | SHT_MERCURY_SYMTAB => {
                shares((0..data.len() / SYMBOL_BYTES).map(owner), SYMBOL_BYTES)
            }
            SHT_REL => relocations(16),
            SHT_RELA | SHT_MERCURY_RELA => relocations(24),
            SHT_CUDA_INFO | SHT_MERCURY_INFO => attributes::records(data)
                .map_while(Result::ok)
                .filter_map(|record| Some((owner(record.symbol()?)?, 4 + record.payload.len())))
                .collect(),
            SHT_STRTAB => self.string_shares(index),
            _ => Vec::new(),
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

    fn string_shares(&self, table: usize) -> Vec<Share> {
        let data = self.elf.data(table);
        let mut used = &self.strings[self.strings.partition_point(|used| used.0 < table)..];
        let (mut start, mut shares, mut latest) = (0, Vec::new(), None);
        for end in memchr::memchr_iter(0, data) {
            let count = (used.iter().take_while(|u| u.0 == table && u.1 <= end)).count();
            let user = used.split_off(..count).and_then(|users| users.first());
            let owner = user.map(|user| user.2);
            if let Some(owner) = owner.or_else(|| self.named_in(&data[start..end], &mut latest)) {
                shares.push((owner, end + 1 - start));
            }
            start = end + 1;
        }
        shares
    }

    /// ptxas also stores the names of sections that it then leaves out: `.nv.shared.<function>`.
    /// Those of one function lie together, so the `latest` to be found is tried first.
    fn named_in(&self, string: &[u8], latest: &mut Owner) -> Owner {
        let stem = latest.and_then(|owner| string.strip_suffix(self.name(owner).as_bytes()));
        if !stem.is_some_and(|stem| stem.ends_with(b".")) {
            let name = &string[memchr::memrchr(b'.', string)? + 1..];
            let namesakes = self.by_name.get(str::from_utf8(name).ok()?)?;
            *latest = namesakes.front().copied();
        }
        *latest
    }
}

fn shares(owners: impl Iterator<Item = Owner>, entry_size: usize) -> Vec<Share> {
    owners.flatten().map(|owner| (owner, entry_size)).collect()
}
