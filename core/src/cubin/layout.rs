//! Attributes every byte of a cubin once: to a section, a category and, if it exists for one
//! function alone, to that function.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::Cubin;
use super::elf::{HEADER_BYTES, SHT_CUDA_INFO, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB};
use super::owners::{Owners, Share};
use crate::binary::{text, until_nul};
use crate::layout::{Category, Part};

/// The first prefix that fits a section's name decides.
const CATEGORIES: [(&str, Category); 16] = [
    (".text", Category::Code),
    (".nv.info", Category::Info),
    (".nv.constant", Category::Constant),
    (".nv.capmerc", Category::Capmerc),
    (".nv.merc.debug", Category::Debug),
    (".nv.merc.nv_debug", Category::Debug),
    (".nv.merc", Category::Merc),
    (".debug", Category::Debug),
    (".nv_debug", Category::Debug),
    (".nv.rel", Category::Reloc),
    (".nv.global", Category::Data),
    (".symtab", Category::Symbols),
    (".note", Category::Info),
    (".nv.compat", Category::Info),
    (".nv.callgraph", Category::Info),
    (".nv.prototype", Category::Info),
];

/// Something that says it occupies a range of the file.
#[derive(Clone, Copy)]
enum Claim {
    Header(&'static str),
    SectionTable,
    Section(usize),
}

impl Cubin {
    /// Parts whose sizes add up to the cubin's, in the order of the file.
    pub fn parts(&self) -> Vec<Part> {
        let mut ledger = Ledger {
            cubin: self,
            owners: Owners::of(self),
            stems: HashSet::default(),
            parts: Vec::new(),
        };
        let (mut end, mut padding) = (0, 0);
        for (range, claim) in self.claims() {
            // Mercury's data sections reuse the bytes of ordinary ones, which come first.
            let unclaimed = range.end.saturating_sub(range.start.max(end));
            padding += range.start.saturating_sub(end);
            end = end.max(range.end);
            ledger.add(claim, unclaimed, unclaimed == range.len());
        }
        padding += self.elf.bytes.len() - end;
        ledger.share("[padding]", Category::Elf, padding, Vec::new());
        ledger.parts
    }

    fn claims(&self) -> Vec<(Range<usize>, Claim)> {
        let elf = &self.elf;
        let mut claims = vec![
            (0..HEADER_BYTES, Claim::Header("[ELF header]")),
            (elf.program_table(), Claim::Header("[program headers]")),
            (elf.section_table.clone(), Claim::SectionTable),
        ];
        let sections = elf.sections.iter().enumerate();
        claims.extend(sections.map(|(at, section)| (section.range.clone(), Claim::Section(at))));
        claims.retain(|(range, _)| !range.is_empty());
        claims.sort_by_key(|(range, _)| range.start);
        claims
    }

    fn category(&self, index: usize) -> Category {
        let section = &self.elf.sections[index];
        match section.kind {
            SHT_SYMTAB | SHT_STRTAB => Category::Symbols,
            SHT_REL | SHT_RELA => Category::Reloc,
            SHT_CUDA_INFO => Category::Info,
            _ => {
                let name = self.elf.section_name_onward(section);
                let known = (CATEGORIES.iter()).find(|(stem, _)| name.starts_with(stem.as_bytes()));
                known.map_or(Category::Other, |&(_, category)| category)
            }
        }
    }
}

struct Ledger<'a> {
    cubin: &'a Cubin,
    owners: Owners<'a>,
    stems: HashSet<Arc<str>>,
    parts: Vec<Part>,
}

impl Ledger<'_> {
    /// Adds `size` bytes of a claim. Only a table that is whole can be split by its entries.
    fn add(&mut self, claim: Claim, size: usize, is_whole: bool) {
        let index = match claim {
            _ if size == 0 => return,
            Claim::Header(name) => return self.share(name, Category::Elf, size, Vec::new()),
            Claim::SectionTable => {
                let shares = is_whole.then(|| self.owners.section_headers());
                let shares = shares.unwrap_or_default();
                return self.share("[section headers]", Category::Elf, size, shares);
            }
            Claim::Section(index) => index,
        };
        let elf = &self.cubin.elf;
        let (section, category) = (&elf.sections[index], self.cubin.category(index));
        let Some(owner) = self.owners.of_section(index) else {
            let shares = is_whole.then(|| self.owners.entries(index));
            let name = elf.section_name(section);
            return self.share(&name, category, size, shares.unwrap_or_default());
        };
        // As bytes, since only the stem needs checking as text.
        let name = until_nul(elf.section_name_onward(section));
        let stem = name.strip_suffix(self.owners.name(owner).as_bytes());
        let shown = stem.map_or_else(|| elf.section_name(section), text);
        let part = Part::new(Some(owner), self.intern(&shown), category, size);
        self.parts.push(Part {
            ends_in_function_name: stem.is_some(),
            ..part
        });
    }

    /// Adds one part for each function that has shares in `size`, and one for the rest.
    fn share(&mut self, name: &str, category: Category, size: usize, mut shares: Vec<Share>) {
        let name = self.intern(name);
        let mut rest = size;
        shares.sort_by_key(|&(function, _)| function);
        for owned in shares.chunk_by(|(a, _), (b, _)| a == b) {
            let size = owned.iter().map(|(_, size)| size).sum();
            rest -= size;
            (self.parts).push(Part::new(Some(owned[0].0), name.clone(), category, size));
        }
        if rest > 0 {
            self.parts.push(Part::new(None, name, category, rest));
        }
    }

    fn intern(&mut self, stem: &str) -> Arc<str> {
        self.stems.get(stem).cloned().unwrap_or_else(|| {
            let stem: Arc<str> = stem.into();
            self.stems.insert(stem.clone());
            stem
        })
    }
}
