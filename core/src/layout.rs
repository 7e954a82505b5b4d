//! What the bytes of an image are for, and which function they exist for. Each byte counts once.

use std::ops::Range;

crate::named! {
    Category {
        Code = "code",
        Ptx = "ptx",
        /// Mercury's form of the code.
        Capmerc = "capmerc",
        /// Mercury's symbols, attributes and relocations.
        Merc = "merc",
        Constant = "constant",
        Data = "data",
        Info = "info",
        Symbols = "symbols",
        Reloc = "reloc",
        Debug = "debug",
        /// Headers and the padding between sections.
        Elf = "elf",
        Other = "other",
        /// A whole image that cannot be looked into.
        Opaque = "opaque",
    }
}

crate::named! {
    /// Bytes that lie in no section.
    Region {
        ElfHeader = "[ELF header]",
        ProgramHeaders = "[program headers]",
        SectionHeaders = "[section headers]",
        Padding = "[padding]",
        PtxFunction = "[function]",
        PtxModule = "[module]",
        Opaque = "[opaque]",
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// By its index, since names can take kilobytes.
    Section(u32),
    Outside(Region),
}

/// The bytes of one section that exist for one function, or for none.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// An index into the image's functions.
    pub function: Option<u32>,
    pub place: Place,
    pub category: Category,
    pub size: u64,
    /// Its share of the image's stored bytes, once it is in a [`Layout`].
    pub file_size: u64,
}

impl Part {
    pub fn new(function: Option<u32>, place: Place, category: Category, size: usize) -> Self {
        Self {
            function,
            place,
            category,
            size: size as u64,
            file_size: 0,
        }
    }
}

pub struct Layout {
    /// Those of no function first, then each function's.
    pub parts: Vec<Part>,
    /// Where each of those runs ends.
    ends: Vec<usize>,
}

impl Layout {
    /// Shares `stored` bytes among the parts by size. Running totals are rounded, and not each
    /// share, so that the shares add up exactly and a function's are within a byte of the truth.
    pub fn new(unsorted: &[Part], stored: u64) -> Self {
        // A counting sort: placing the parts moves each run's start to its end.
        let run = |part: &Part| part.function.map_or(0, |index| index as usize + 1);
        let mut ends = vec![0; unsorted.iter().map(run).max().unwrap_or(0) + 2];
        unsorted.iter().for_each(|part| ends[run(part) + 1] += 1);
        (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut parts = unsorted.to_vec();
        for part in unsorted {
            parts[ends[run(part)]] = *part;
            ends[run(part)] += 1;
        }
        let total: u128 = parts.iter().map(|part| u128::from(part.size)).sum();
        let (mut sum, mut given) = (0, 0);
        for part in &mut parts {
            sum += u128::from(part.size);
            let due = (sum * u128::from(stored)).checked_div(total);
            let due = due.map_or(stored, |due| due as u64);
            (part.file_size, given) = (due - given, due);
        }
        Self { parts, ends }
    }

    /// The sum of one measure over a function's parts.
    pub fn total(&self, function: usize, measure: fn(&Part) -> u64) -> u64 {
        match self.ends.get(function..function + 2) {
            Some(&[start, end]) => self.parts[start..end].iter().map(measure).sum(),
            _ => 0,
        }
    }
}

/// The parts of a PTX module of `size` bytes, given where each of its functions is.
pub fn of_ptx(size: usize, functions: impl Iterator<Item = Range<usize>>) -> Vec<Part> {
    let [function, module] = [Region::PtxFunction, Region::PtxModule].map(Place::Outside);
    let mut rest = size;
    let mut parts = Vec::new();
    for (index, range) in (0..).zip(functions) {
        rest -= range.len();
        let part = Part::new(Some(index), function, Category::Ptx, range.len());
        parts.push(part);
    }
    parts.push(Part::new(None, module, Category::Ptx, rest));
    parts
}
