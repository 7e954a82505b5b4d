//! The driver's cache of the PTX that it compiled: a header, a key that holds the PTX, and a cubin.

use super::{Images, JitCache, at_home, is_under, variable};
use crate::binary::{range_within, u64_at};
use crate::container::cubins_in;
use crate::error::Fault;
use crate::names::file_name;

const HEADER_BYTES: usize = 28;
/// The key starts with when the driver was built, as `__DATE__` and `__TIME__` spell it.
const HOST_IN_FILE: usize = HEADER_BYTES + "Jan  1 2026".len() + "00:00:00".len();

pub const CACHE: JitCache = JitCache::new("driver", || {
    let on_windows = || Some(variable("APPDATA")?.join("NVIDIA/ComputeCache"));
    (variable("CUDA_CACHE_PATH").or_else(on_windows)).or_else(|| at_home(".nv/ComputeCache"))
})
.with_entries(claims, read);

fn claims(path: &str, head: &[u8]) -> bool {
    let is_hash = |name: &str| name.len() > 8 && name.bytes().all(|it| it.is_ascii_hexdigit());
    head.get(HOST_IN_FILE..)
        .is_some_and(|it| it.starts_with(b"HOST64"))
        || is_hash(file_name(path)) && is_under(path, "ComputeCache")
        || is_hash(file_name(path)) && is_sharded(path)
}

/// A key has 16 hex digits, of which the first two name folders: `5/e/51c23f1745265a`.
fn is_sharded(path: &str) -> bool {
    let is_digit = |it: &&str| matches!(it.as_bytes(), [digit] if digit.is_ascii_hexdigit());
    let folders = path.rsplit(['/', '\\', '!']).skip(1).take(2);
    file_name(path).len() <= 14 && folders.filter(is_digit).count() == 2
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    let value = || {
        let start = u64_at(file, 4)?.checked_add(HEADER_BYTES as u64)?;
        range_within(start, u64_at(file, 12)?, file.len())
    };
    let value = value().ok_or_else(|| Fault::truncated("the driver's cache entry ends early"))?;
    match cubins_in(file, value) {
        cubins if cubins.is_empty() => Err(Fault::unsupported(
            "the driver's cache entry holds no cubin",
        )),
        cubins => Ok(Images::in_file(cubins)),
    }
}
