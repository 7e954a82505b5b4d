//! JAX's persistent cache: a compressed file with a Riegeli file in it, and another in that.

use std::io::Read;

use memchr::memmem;

use super::{Images, JitCache, variable};
use crate::container::{Codec, cubins_in, most_unpacked, riegeli};
use crate::error::Fault;

const MOST_DEPTH: usize = 4;

pub const CACHE: JitCache = JitCache::new("jax", || variable("JAX_COMPILATION_CACHE_DIR"))
    .with_entries(|path, _| is_entry(path), read);

/// `NAME-HASH-cache`
fn is_entry(path: &str) -> bool {
    let hash = path
        .strip_suffix("-cache")
        .and_then(|it| it.rsplit_once('-'));
    hash.is_some_and(|(_, it)| it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    let (mut content, mut left) = (Vec::new(), most_unpacked(file.len()) as usize);
    let read = |it: &mut dyn Read| it.take(left as u64 + 1).read_to_end(&mut content);
    (Codec::of(file)
        .unwrap_or(Codec::Zlib)
        .unpack(file, file.len(), read)
        .0)?;
    left = (left.checked_sub(content.len()))
        .ok_or_else(|| Fault::too_large("the cache entry unpacks to too much"))?;
    let mut plain = Vec::new();
    flatten(&content, 0, &mut left, &mut plain)?;
    Ok(Images {
        ranges: cubins_in(&plain, 0..plain.len()),
        unpacked: Some(plain),
    })
}

/// Puts its records in the place of each Riegeli file. A cubin's magic shows through Snappy, but
/// its other bytes do not.
fn flatten(
    mut bytes: &[u8],
    depth: usize,
    left: &mut usize,
    plain: &mut Vec<u8>,
) -> Result<(), Fault> {
    while let Some(start) = memmem::find(bytes, riegeli::MAGIC) {
        if depth == MOST_DEPTH {
            return Err(Fault::too_large("its Riegeli files are nested too deep"));
        }
        let (records, length) = riegeli::records(&bytes[start..], *left)?;
        *left -= records.len();
        plain.extend(&bytes[..start]);
        flatten(&records, depth + 1, left, plain)?;
        bytes = bytes.get(start + length..).unwrap_or_default();
    }
    plain.extend(bytes);
    Ok(())
}
