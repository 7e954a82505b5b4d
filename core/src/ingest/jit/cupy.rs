//! CuPy's cache: a SHA-1 in hex, and then a cubin or PTX.

use super::{Images, JitCache, at_home, variable};
use crate::container::{FileKind, cubin_length};
use crate::error::Fault;

const HASH_BYTES: usize = 40;

pub const CACHE: JitCache = JitCache::new("cupy", || {
    variable("CUPY_CACHE_DIR").or_else(|| at_home(".cupy/kernel_cache"))
})
.with_entries(claims, read);

fn claims(_: &str, head: &[u8]) -> bool {
    head.split_at_checked(HASH_BYTES)
        .is_some_and(|(hash, rest)| {
            hash.iter().all(u8::is_ascii_hexdigit)
                && matches!(FileKind::of(rest), FileKind::Cubin | FileKind::Ptx)
        })
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    // CuPy takes NVRTC's output for a string, and drops the last byte, which is a zero.
    let mended = [&file[HASH_BYTES..], &[0]].concat();
    let (range, unpacked) = match cubin_length(&mended) == Some(mended.len()) {
        true => (0..mended.len(), Some(mended)),
        false => (HASH_BYTES..file.len(), None),
    };
    let ranges = vec![range];
    Ok(Images { unpacked, ranges })
}
