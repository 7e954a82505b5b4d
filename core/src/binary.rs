//! Checked little-endian reads. Offsets come from untrusted files, so none of these can panic.

use std::borrow::Cow;
use std::ops::Range;

fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    array_at(bytes, offset).map(u16::from_le_bytes)
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array_at(bytes, offset).map(u32::from_le_bytes)
}

pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    array_at(bytes, offset).map(u64::from_le_bytes)
}

/// The whole 32-bit words of `bytes`.
pub fn words(bytes: &[u8]) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

/// Takes a number of seven bits a byte, as protobuf writes it.
pub fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// `size` bytes from `offset`, if they end within `limit`.
pub fn range_within(offset: u64, size: u64, limit: usize) -> Option<Range<usize>> {
    let end = usize::try_from(offset.checked_add(size)?).ok()?;
    (end <= limit).then_some(offset as usize..end)
}

/// Whether parts of a file, of these lengths, cover it more often than those of a real file do.
/// Tables that point at the same bytes again and again make work that grows as their square.
pub fn overlap_too_much(mut lengths: impl Iterator<Item = usize>, file_size: usize) -> bool {
    const MOST_TIMES: usize = 8;
    (lengths.try_fold(file_size.saturating_mul(MOST_TIMES), usize::checked_sub)).is_none()
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// The NUL-terminated text at `offset`.
pub fn text_at(bytes: &[u8], offset: usize) -> Option<Cow<'_, str>> {
    Some(text(until_nul(bytes.get(offset..)?)))
}

/// Bytes that are not UTF-8 are replaced.
#[inline]
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    let pairs: Vec<_> = (bytes
        .iter()
        .map(|byte| [digit(byte >> 4), digit(byte & 15)]))
    .collect();
    String::from_utf8(pairs.into_flattened()).expect("digits are ASCII")
}
