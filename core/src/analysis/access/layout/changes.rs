//! The changes that are worth a try.

use super::{Array, Change, Member, ROW_OF_BANKS, SHARED_BYTES};

const MOST_OTHER_PITCHES: usize = 4;

/// Lengths of a row besides the inferred one: the distances between the runs of a warp's addresses where those
/// conflict, and a row of banks.
pub fn other_pitches(array: Array, members: &[Member]) -> Vec<u32> {
    let mut pitches = Vec::new();
    for member in members.iter().filter(|it| it.before > it.ideal) {
        let mut addresses = Vec::from_iter(member.first_warp.into_iter().flatten());
        addresses.sort_unstable();
        let runs = addresses.chunk_by(|a, b| b - a <= member.request.span());
        let starts = Vec::from_iter(runs.map(|it| it[0]));
        pitches.extend(starts.windows(2).map(|it| it[1] - it[0]));
    }
    pitches.sort_unstable();
    pitches.dedup();
    pitches.truncate(MOST_OTHER_PITCHES);
    if !pitches.contains(&ROW_OF_BANKS) {
        pitches.push(ROW_OF_BANKS);
    }
    pitches.retain(|&it| Some(it) != array.row_bytes && array.bytes.is_none_or(|all| it < all));
    pitches
}

/// In multiples of `unit`. The cheapest come first, and none makes an array more than three times as large.
pub fn paddings(pitch: u32, unit: u32) -> impl Iterator<Item = Change> {
    let is_usable = pitch.is_multiple_of(unit) && pitch < SHARED_BYTES;
    let sizes = (unit..ROW_OF_BANKS).step_by(unit as usize);
    (sizes.take_while(move |&bytes| is_usable && bytes <= 2 * pitch))
        .map(move |bytes| Change::Padding { pitch, bytes })
}

/// Those that move the largest pieces come first, and of them the simplest. None moves a byte out of the array.
pub fn swizzles(array: Array, unit: u32) -> impl Iterator<Item = Change> {
    let end = ROW_OF_BANKS
        .ilog2()
        .min(array.bytes.map_or(u32::MAX, u32::trailing_zeros));
    let bases = (unit.ilog2()..end).rev();
    let fields = bases.flat_map(move |base| (1..=end - base).map(move |bits| (base, bits)));
    fields.flat_map(|(base, bits)| {
        (bits..=10).map(move |shift| Change::Swizzle { bits, base, shift })
    })
}
