//! CuPy's cache: a SHA-1 in hex, the symbols of any templates that were asked for, and a cubin or PTX.

use super::{Images, JitCache, at_home, variable};
use crate::container::{FileKind, cubin_length};
use crate::error::Fault;

const HASH_BYTES: usize = 40;
/// After it come a count, and each symbol after its length.
const SYMBOLS: &[u8] = b"\x93CUPYNE\0";

pub const CACHE: JitCache = JitCache::new("cupy", || {
    variable("CUPY_CACHE_DIR").or_else(|| at_home(".cupy/kernel_cache"))
})
.with_entries(claims, read);

fn claims(_: &str, head: &[u8]) -> bool {
    head.split_at_checked(HASH_BYTES)
        .is_some_and(|(hash, rest)| {
            hash.iter().all(u8::is_ascii_hexdigit)
                && (rest.starts_with(SYMBOLS)
                    || matches!(FileKind::of(rest), FileKind::Cubin | FileKind::Ptx))
        })
}

fn code(file: &[u8]) -> Option<&[u8]> {
    let rest = &file[HASH_BYTES..];
    let Some(symbols) = rest.strip_prefix(SYMBOLS) else {
        return Some(rest);
    };
    let (count, symbols) = symbols.split_first_chunk()?;
    (0..u32::from_le_bytes(*count)).try_fold(symbols, |rest, _| {
        let (length, rest) = rest.split_first_chunk()?;
        rest.get(u32::from_le_bytes(*length) as usize..)
    })
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    let code = code(file).ok_or_else(|| Fault::truncated("it ends within its symbols"))?;
    // CuPy takes NVRTC's output for a string, and drops the last byte, which is a zero.
    let mended = [code, &[0]].concat();
    let (range, unpacked) = match cubin_length(&mended) == Some(mended.len()) {
        true => (0..mended.len(), Some(mended)),
        false => (file.len() - code.len()..file.len(), None),
    };
    let ranges = vec![range];
    Ok(Images { unpacked, ranges })
}
