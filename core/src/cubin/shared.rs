//! A kernel's `__shared__` variables. Only the copy of the PTX that `-lineinfo` leaves in a cubin names them.

use std::ops::Range;

use foldhash::HashSet;
use memchr::memmem;

use super::{Cubin, Function};
use crate::names::demangle;

/// The section of shared memory ends on a multiple of at most this, where the dynamic part starts.
const LARGEST_ALIGNMENT: u32 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedVariable {
    /// As in the source, without its scope.
    pub name: String,
    pub alignment: u32,
    /// In the kernel's static shared memory. That of an `extern` one is empty, and lies at the end.
    pub bytes: Range<u32>,
}

/// In address order. Empty if they are not recorded, or do not add up to the kernel's shared memory.
pub fn shared_variables(cubin: &Cubin, function: &Function) -> Vec<SharedVariable> {
    let find = || {
        let text = cubin.elf.data(cubin.elf.find(".nv_debug_ptx_txt")?);
        let name = cubin.elf.symbol_name(&cubin.elf.symbols[function.symbol]);
        place(text, &name, function.smem?.try_into().ok()?)
    };
    find().unwrap_or_default()
}

/// ptxas places a kernel's own variables first, then those of the module that it uses, each in the order of the text.
fn place(text: &[u8], kernel: &str, size: u32) -> Option<Vec<SharedVariable>> {
    let start = memmem::find(text, format!(".entry {kernel}(").as_bytes())?;
    let (before, rest) = text.split_at(start);
    let ends = [".entry ", ".func "].map(|word| memmem::find(&rest[1..], word.as_bytes()));
    let body = &rest[..ends.into_iter().flatten().min().unwrap_or(rest.len())];
    let words = body.split(|&it| !it.is_ascii_alphanumeric() && !b"_$".contains(&it));
    let words = HashSet::from_iter(words);
    let of_module = declarations(before).filter(|it| words.contains(it.0.as_bytes()));
    let (fixed, dynamic): (Vec<_>, Vec<_>) =
        (declarations(body).chain(of_module)).partition(|it| it.2 > 0);
    let (mut variables, mut end) = (Vec::new(), 0_u32);
    let mut add = |symbol: &str, alignment, bytes| {
        let name = demangle(symbol)
            .rsplit("::")
            .next()
            .unwrap_or(symbol)
            .to_owned();
        variables.push(SharedVariable {
            name,
            alignment,
            bytes,
        });
    };
    for (symbol, alignment, bytes) in fixed {
        let start = end.checked_next_multiple_of(alignment)?;
        end = start.checked_add(bytes)?;
        add(symbol, alignment, start..end);
    }
    if let Some(&(symbol, alignment, _)) = dynamic.first() {
        add(symbol, alignment, size..size);
    }
    let mut alignments = (0..=LARGEST_ALIGNMENT.ilog2()).map(|bits| 1 << bits);
    (alignments.any(|it| end.checked_next_multiple_of(it) == Some(size))).then_some(variables)
}

/// The symbol, alignment and size of each `.shared .align 4 .b8 tile[4096];` or `.shared .align 4 .f32 sum;`.
fn declarations(text: &[u8]) -> impl Iterator<Item = (&str, u32, u32)> {
    const START: &str = ".shared .align ";
    memmem::find_iter(text, START).filter_map(|at| {
        let rest = &text[at + START.len()..];
        let line = &rest[..memchr::memchr2(b';', 0, rest)?];
        let mut words = str::from_utf8(line).ok()?.split_whitespace();
        let alignment = words.next()?.parse().ok()?;
        let bits: u32 = words
            .next()?
            .trim_start_matches(|it: char| !it.is_ascii_digit())
            .parse()
            .ok()?;
        let declarator = words.next()?;
        let (symbol, count) = match declarator.split_once('[') {
            Some((symbol, "]")) => (symbol, 0),
            Some((symbol, count)) => (symbol, count.strip_suffix(']')?.parse().ok()?),
            None => (declarator, 1_u32),
        };
        Some((symbol, alignment, count.checked_mul(bits / 8)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = ".shared .align 4 .b8 unused[64];\0.shared .align 4 .b8 table[400];\0\
        .extern .shared .align 16 .b8 rest[];\0.visible .entry k(\0)\0{\0.shared .align 1 .b8 _ZZ1kE1c[33];\0\
        .shared .align 8 .f64 _ZZ1kE3sum;\0mov.u32 %r1, table;\0mov.u32 %r2, rest;\0}\0\
        .visible .entry other(\0.shared .align 4 .b8 _ZZ5otherE1w[256];\0mov.u32 %r1, unused;";

    #[test]
    fn variables_are_placed_only_if_they_fill_the_section() {
        let placed = place(TEXT.as_bytes(), "k", 448).unwrap();
        let placed = Vec::from_iter(placed.iter().map(|it| (&*it.name, it.bytes.clone())));
        assert_eq!(
            placed,
            [
                ("c", 0..33),
                ("sum", 40..48),
                ("table", 48..448),
                ("rest", 448..448)
            ]
        );
        assert_eq!(place(TEXT.as_bytes(), "k", 48), None);
        assert_eq!(place(TEXT.as_bytes(), "k", 800), None);
    }

    #[test]
    fn damaged_text_gives_variables_within_the_section_or_none() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5000 {
            let mut text = TEXT.as_bytes().to_vec();
            let at = random.usize(..text.len());
            let other = ["0", "4294967295", "[", ";", " ", "\u{e9}", ""][random.usize(..7)];
            text.splice(at..=at, other.bytes());
            let placed = place(&text, "k", 448).unwrap_or_default();
            assert!(placed.iter().all(|it| it.bytes.end <= 448));
        }
    }
}
