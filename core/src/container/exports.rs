//! The symbols that a library offers to the dynamic linker.

use object::{Object, ObjectKind, ObjectSymbol};
use twox_hash::XxHash3_64;

use super::FileKind;
use crate::binary::overlap_too_much;

const CLANG_STUB: &[u8] = b"__device_stub__";

/// The hashes of their names, sorted. The names themselves take megabytes in a large library.
#[derive(Clone, Default)]
pub struct Exports(Vec<u64>);

impl Exports {
    /// `None` if they cannot be told: Windows names a kernel's host side in another way, and a
    /// library without section headers hides its table. Only what is linked exports anything.
    pub fn of(file: &[u8], kind: FileKind) -> Option<Self> {
        if kind != FileKind::Elf {
            return (kind != FileKind::Pe).then(Self::default);
        }
        let object = object::File::parse(file).ok()?;
        if object.kind() != ObjectKind::Relocatable {
            object.sections().next()?;
        }
        // `is_global` covers weak symbols, which the instances of templates are.
        let symbols = || {
            object
                .dynamic_symbols()
                .filter(|it| it.is_global() && !it.is_undefined())
        };
        let names = || symbols().filter_map(|it| it.name_bytes().ok());
        if overlap_too_much(names().map(<[u8]>::len), file.len()) {
            return None;
        }
        let stub = memchr::memmem::Finder::new(CLANG_STUB);
        let hash = |name| match stub.find(name) {
            Some(at) => XxHash3_64::oneshot(&kernel_of_stub(name, at)),
            None => XxHash3_64::oneshot(name),
        };
        let mut hashes = Vec::from_iter(names().map(hash));
        hashes.sort_unstable();
        Some(Self(hashes))
    }

    pub fn has(&self, mangled: &str) -> bool {
        (self
            .0
            .binary_search(&XxHash3_64::oneshot(mangled.as_bytes())))
        .is_ok()
    }
}

/// nvcc gives a kernel's host side the kernel's own symbol. clang puts a prefix in its name.
fn kernel_of_stub(name: &[u8], at: usize) -> Vec<u8> {
    let (before, after) = (&name[..at], &name[at + CLANG_STUB.len()..]);
    let digits = before
        .iter()
        .rev()
        .take_while(|it| it.is_ascii_digit())
        .count();
    // A namespace before the length may end in digits of its own.
    let shorter = (2..=digits.min(4)).find_map(|count| {
        let (scope, length) = before.split_at(at - count);
        let length: usize = str::from_utf8(length).ok()?.parse().ok()?;
        let length = length.checked_sub(CLANG_STUB.len()).filter(|&it| it > 0)?;
        Some([scope, length.to_string().as_bytes(), after].concat())
    });
    shorter.unwrap_or_else(|| [before, after].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_of_clang_names_its_kernel() {
        for (stub, kernel) in [
            (
                "_Z18__device_stub__hotILi80EEvPfPKfi",
                "_Z3hotILi80EEvPfPKfi",
            ),
            ("_ZN4sm9019__device_stub__gemmEv", "_ZN4sm904gemmEv"),
            ("__device_stub__plain", "plain"),
        ] {
            let at = stub.find("__device").unwrap();
            assert_eq!(kernel_of_stub(stub.as_bytes(), at), kernel.as_bytes());
        }
    }
}
