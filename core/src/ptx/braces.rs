//! Matches braces 64 bytes at a time. Most of a module is bodies that a scan only passes over.

use wide::u8x16;

const CHUNK: usize = u64::BITS as usize;

/// Follows `depth` through the braces that are in no `//` comment. Returns the length of the text up to
/// the end of the brace that leaves it 0, or up to a string or a `/*` comment, or else of all of it.
pub fn follow(text: &[u8], depth: &mut usize) -> usize {
    let mut is_in_comment = false;
    for start in (0..text.len()).step_by(CHUNK) {
        let (rest, mut padded) = (&text[start..], None);
        let bytes = rest.first_chunk().unwrap_or_else(|| {
            let padded = padded.insert([b' '; CHUNK + 1]);
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let [mut marks, slashes, newlines] = find(bytes);
        // Adding a comment's first bit carries to the end of its line.
        let firsts = slashes | u64::from(is_in_comment);
        let sum;
        (sum, is_in_comment) = (!newlines).overflowing_add(firsts);
        marks &= !(sum ^ !newlines | firsts);
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            marks &= marks - 1;
            match bytes[at] {
                b'{' => *depth += 1,
                b'}' => *depth -= 1,
                _ => return start + at,
            }
            if *depth == 0 {
                return start + at + 1;
            }
        }
    }
    text.len()
}

/// A bit for each byte that is a brace, a quote or the start of `/*`; that starts `//`; and that ends a line.
#[inline(always)]
fn find(bytes: &[u8; CHUNK + 1]) -> [u64; 3] {
    let mut masks = [0; 3];
    for at in [0, 16, 32, 48] {
        let load = |at: usize| u8x16::from_array(*bytes[at..].first_chunk().expect("it is inside"));
        let (these, next) = (load(at), load(at + 1));
        let are = |bytes: u8x16, wanted| bytes.simd_eq(u8x16::splat(wanted));
        let found = [
            are(these, b'{')
                | are(these, b'}')
                | are(these, b'"')
                | are(these, b'/') & are(next, b'*'),
            are(these, b'/') & are(next, b'/'),
            are(these, b'\n'),
        ];
        for (mask, found) in masks.iter_mut().zip(found) {
            *mask |= u64::from(found.to_bitmask()) << at;
        }
    }
    masks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn byte_by_byte(text: &[u8], mut depth: usize) -> (usize, usize) {
        let mut is_in_comment = false;
        for at in 0..text.len() {
            match text[at..] {
                [b'\n', ..] => is_in_comment = false,
                _ if is_in_comment => {}
                [b'/', b'/', ..] => is_in_comment = true,
                [b'"', ..] | [b'/', b'*', ..] => return (at, depth),
                [b'{', ..] => depth += 1,
                [b'}', ..] if depth == 1 => return (at + 1, 0),
                [b'}', ..] => depth -= 1,
                _ => {}
            }
        }
        (text.len(), depth)
    }

    #[test]
    fn it_stops_where_a_look_at_each_byte_does() {
        let (mut random, mut far) = (fastrand::Rng::with_seed(6), 0);
        for _ in 0..50_000 {
            let (length, rarity) = (random.usize(..300), random.usize(12..200));
            let byte = |_| match b"{{}}/////\n\n*".get(random.usize(..rarity)) {
                Some(&mark) => mark,
                None if random.u8(..) == 0 => b'"',
                None => b"a \0\xfb"[random.usize(..4)],
            };
            let (text, first) = (Vec::from_iter((0..length).map(byte)), random.usize(1..4));
            let mut depth = first;
            let end = follow(&text, &mut depth);
            assert_eq!((end, depth), byte_by_byte(&text, first), "{text:?}");
            far += usize::from(end > 2 * CHUNK && end < length);
        }
        assert!(far > 1000, "{far}");
    }
}
