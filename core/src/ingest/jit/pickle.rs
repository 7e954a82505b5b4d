//! Cubins in Python's pickles. A pickle is a program, so it is searched and never run.

use memchr::memmem;

use super::Images;
use crate::binary::{range_within, u32_at};
use crate::container::{FileKind, cubin_length};
use crate::error::Fault;

/// The opcode before a `bytes` object and its length.
const BINBYTES: u8 = b'B';
const STOP: &[u8] = b".";

/// Whether it is a pickle that soon names a Python module.
pub fn mentions(head: &[u8], module: &str) -> bool {
    matches!(head, [0x80, 2..=5, ..]) && memmem::find(head, module.as_bytes()).is_some()
}

pub fn read(file: &[u8]) -> Result<Images, Fault> {
    match file.ends_with(STOP) {
        true => search(file),
        false => Err(Fault::truncated("the pickle does not end as one does")),
    }
}

/// For pickles among other bytes.
pub fn search(file: &[u8]) -> Result<Images, Fault> {
    let (mut cubins, mut end) = (Vec::new(), 0);
    for start in memmem::find_iter(file, b"\x7fELF") {
        if start < end + 5 || FileKind::of(&file[start..]) != FileKind::Cubin {
            continue;
        }
        // A `bytearray`, or an object that has a cubin among other bytes, does not give its length.
        let size = match file[start - 5] {
            BINBYTES => u32_at(file, start - 4).map(|it| it as usize),
            _ => cubin_length(&file[start..]),
        };
        let cubin = size.and_then(|size| range_within(start as u64, size as u64, file.len()));
        let cubin = cubin.ok_or_else(|| Fault::truncated("the pickle ends inside a cubin"))?;
        end = cubin.end;
        cubins.push(cubin);
    }
    Ok(Images::in_file(cubins))
}
