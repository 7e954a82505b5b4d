//! The length of an array's rows. No binary records it, but the strides of the accesses are multiples of it.

use foldhash::HashMap;

use super::Member;

/// A thread takes up to this many bytes of a row, or twice as many of doubles. A longer stride goes to another row.
const THREAD_TILE_BYTES: u32 = 32;

/// Addresses at equal distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Axis {
    stride: u32,
    count: u32,
}

impl Axis {
    fn extent(self) -> u32 {
        self.stride.saturating_mul(self.count)
    }
}

pub fn row_bytes(members: &[Member], element_bytes: u32) -> Option<u32> {
    let thread_tile = THREAD_TILE_BYTES << u32::from(element_bytes == 8);
    let mut families = HashMap::<_, Vec<_>>::default();
    (members.iter()).for_each(|it| families.entry(it.form()).or_default().push(it));
    let (mut long, mut short) = (None, None);
    for family in families.values_mut() {
        family.sort_by_key(|it| it.instruction);
        for stride in strides(family, thread_tile) {
            let common = if stride > thread_tile {
                &mut long
            } else {
                &mut short
            };
            *common = Some(gcd(common.unwrap_or(0), stride));
        }
    }
    long.or(short)
        .filter(|&it| it > element_bytes && it % element_bytes == 0)
}

/// The steps from row to row that show in the copies of one access, which unrolling made.
fn strides(family: &[&Member], thread_tile: u32) -> Vec<u32> {
    let (first, span) = (family[0], family[0].request.span());
    let Some(of_warp) = axes(first.first_warp.iter().flatten().copied().collect()) else {
        return Vec::new();
    };
    let of_block = axes(first.addresses.to_vec()).unwrap_or_else(|| of_warp.clone());
    let mut starts = Vec::from_iter(family.iter().map(|it| it.start));
    starts.sort_unstable();
    starts.dedup();
    let unrolled = axes(starts).unwrap_or_default();

    let mut strides = Vec::new();
    match gap(of_warp.clone(), span).and(of_warp.iter().map(|it| it.stride).max()) {
        Some(stride) if stride > thread_tile => {
            strides.push(stride);
            // A thread that takes a part of each of several rows fills the way to the next thread with them.
            if let [_, .., outer] = unrolled[..]
                && outer.extent() == stride
                && of_block.iter().all(|it| it.stride >= stride)
            {
                strides.extend(Some(outer.stride).filter(|&it| it > thread_tile));
            }
            // A thread that takes several whole rows goes down their columns.
            let takes_all = unrolled.first()
                == Some(&Axis {
                    stride: span,
                    count: stride / span,
                });
            strides.extend(
                usual_step(family).filter(|&it| takes_all && it > span && stride % it == 0),
            );
        }
        // The threads share out a row, and go on to the next together.
        Some(stride) => {
            let row = of_block
                .iter()
                .map(|it| it.extent())
                .max()
                .unwrap_or(stride);
            let of_loop = first
                .step()
                .filter(|&it| it > stride)
                .and_then(|it| row.checked_next_multiple_of(it));
            let onward = unrolled.iter().map(|it| it.stride).find(|&it| it >= row);
            strides.push(onward.or(of_loop).unwrap_or(stride));
        }
        None => {}
    }
    // A row that is used in part leaves a gap, unless a loop fills it.
    let all = [of_block, unrolled].concat();
    let is_kept = |&stride: &u32| {
        stride > thread_tile && first.step().is_none_or(|it| it <= span || it >= stride)
    };
    strides.extend(gap(all, span).filter(is_kept));
    strides
}

/// The shortest stride that passes over bytes which the shorter ones do not cover.
fn gap(mut axes: Vec<Axis>, span: u32) -> Option<u32> {
    axes.sort_unstable();
    let mut covered = span;
    let leaves_gap = |axis: &&Axis| {
        let before = covered;
        covered = covered.max(axis.extent());
        axis.stride > before
    };
    axes.iter().find(leaves_gap).map(|it| it.stride)
}

/// The distance from each copy to the next in the code, if most have the same.
fn usual_step(family: &[&Member]) -> Option<u32> {
    let mut steps = Vec::from_iter(
        family
            .windows(2)
            .map(|it| it[0].start.abs_diff(it[1].start)),
    );
    steps.sort_unstable();
    let commonest = steps.chunk_by(|a, b| a == b).max_by_key(|it| it.len())?;
    (3 * commonest.len() > steps.len()).then_some(commonest[0])
}

/// The nested loops that give these addresses in this order, innermost first. `None` if there are none.
fn axes(mut addresses: Vec<u32>) -> Option<Vec<Axis>> {
    let mut axes = Vec::<Axis>::new();
    while let [first, second, ..] = addresses[..] {
        let is_step = |pair: &[u32]| pair[1].wrapping_sub(pair[0]) == second.wrapping_sub(first);
        let count = 1 + addresses.windows(2).take_while(|it| is_step(it)).count();
        (addresses
            .chunks(count)
            .all(|run| run.windows(2).all(is_step)))
        .then_some(())?;
        let axis = Axis {
            stride: first.abs_diff(second),
            count: count as u32,
        };
        match axes.last_mut() {
            _ if axis.stride == 0 => {}
            // `t ^ 1` takes the same rows as `t`, in another order.
            Some(inner) if inner.extent() == axis.stride => inner.count *= axis.count,
            _ => axes.push(axis),
        }
        addresses = addresses.into_iter().step_by(count).collect();
    }
    Some(axes)
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
