//! Attributes every byte of a cubin once: to a section, a category and, if it exists for one
//! function alone, to that function.

use std::ops::Range;

use super::Cubin;
use super::elf::{HEADER_BYTES, SHT_CUDA_INFO, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB};
use super::owners::{Owners, Shares};
use crate::layout::{Category, Part, Place, Region};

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

impl Cubin {
    /// Parts whose sizes add up to the cubin's, in the order of the file.
    pub fn parts(&self) -> Vec<Part> {
        let owners = Owners::of(self);
        let mut shares = Shares::among(self.functions.len());
        let mut parts = Vec::with_capacity(2 * self.elf.sections.len());
        let (mut end, mut padding) = (0, 0);
        for (range, place) in self.claims() {
            // Mercury's data sections reuse the bytes of ordinary ones, which come first.
            let mut rest = range.end.saturating_sub(range.start.max(end));
            padding += range.start.saturating_sub(end);
            end = end.max(range.end);
            let (category, owner) = match place {
                Place::Section(at) => (self.category(at as usize), owners.of_section(at as usize)),
                Place::Outside(_) => (Category::Elf, None),
            };
            // Only a table that is whole can be split by its entries.
            match place {
                _ if owner.is_some() || rest < range.len() => {}
                Place::Section(at) => owners.share_entries(at as usize, &mut shares),
                Place::Outside(Region::SectionHeaders) => owners.share_headers(&mut shares),
                Place::Outside(_) => {}
            }
            for (function, size) in shares.drain() {
                rest -= size;
                parts.push(Part::new(Some(function), place, category, size));
            }
            parts.extend((rest > 0).then(|| Part::new(owner, place, category, rest)));
        }
        padding += self.elf.bytes.len() - end;
        let place = Place::Outside(Region::Padding);
        parts.extend((padding > 0).then(|| Part::new(None, place, Category::Elf, padding)));
        parts
    }

    /// All that says it occupies a range of the file.
    fn claims(&self) -> Vec<(Range<usize>, Place)> {
        let elf = &self.elf;
        let headers = [
            (0..HEADER_BYTES, Region::ElfHeader),
            (elf.program_table(), Region::ProgramHeaders),
            (elf.section_table.clone(), Region::SectionHeaders),
        ];
        let headers = headers.map(|(range, region)| (range, Place::Outside(region)));
        let sections =
            (elf.sections.iter().zip(0..)).map(|(it, at)| (it.range.clone(), Place::Section(at)));
        let mut claims = Vec::from_iter(headers.into_iter().chain(sections));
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
