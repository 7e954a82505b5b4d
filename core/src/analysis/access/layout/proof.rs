//! What an array's accesses cost after a change, for every value of their symbols.

use foldhash::HashMap;

use super::{Change, Member};
use crate::analysis::access::lanes::{Store, WARP};
use crate::analysis::access::pattern::{Pattern, downwards};
use crate::analysis::ir::cost::Request;

/// A change is not proposed if proving it takes more values of one access's symbols than this.
const MOST_CASES: usize = 1024;
/// Sums of the same means can differ by this much through rounding.
const ROUNDING: f64 = 1e-9;

/// A request, with its addresses counted from the lowest. An array has few, used at many places.
type Shape = (Request, [Option<u32>; WARP]);

/// One warp's request: the number of its shape, and its lowest address in the array.
type Placed = (usize, u32);

/// The conflicts that a change leaves.
#[derive(Clone, Copy)]
pub struct Excess {
    /// Beyond the ideal.
    pub wavefronts: f64,
    pub accesses: usize,
}

/// What a padding may assume of the array's rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    OfPitch,
    Any,
}

pub struct Prover<'a> {
    members: &'a [Member],
    shapes: Vec<Shape>,
    /// By member, then by value of its flip: the warps that make a request.
    requests: Vec<Vec<Vec<Placed>>>,
}

impl<'a> Prover<'a> {
    /// Less than any conflict adds.
    pub const LEAST: f64 = 1e-6;

    /// The array starts at `origin`.
    pub fn new(store: &Store, warps: usize, members: &'a [Member], origin: u32) -> Self {
        let (mut shapes, mut numbers) = (Vec::new(), HashMap::default());
        let mut place = |member: &Member, warp: usize, flip: u32| {
            let addresses = member
                .of_warp(store, warp)
                .map(|address| Some(flipped(member, address?, flip)));
            let lowest = *addresses.iter().flatten().min()?;
            let shape = (
                member.request,
                addresses.map(|address| Some(address? - lowest)),
            );
            let number = *numbers.entry(shape).or_insert_with(|| {
                shapes.push(shape);
                shapes.len() - 1
            });
            Some((number, lowest.wrapping_sub(origin)))
        };
        let mut requests = Vec::new();
        for member in members {
            let flips = subsets(member.possible(member.pattern.flip.bits));
            let warps = |flip| {
                (0..warps)
                    .filter_map(|warp| place(member, warp, flip))
                    .collect()
            };
            requests.push(flips.into_iter().map(warps).collect());
        }
        Self {
            members,
            shapes,
            requests,
        }
    }

    /// For the worst values of the symbols. `None` unless the wavefronts are under `limit`.
    pub fn excess(&self, change: Change, rows: Rows, limit: f64) -> Option<Excess> {
        let (mut costs, mut sum, mut accesses) = (HashMap::default(), 0.0, 0);
        let mut cost = |(number, start): Placed| {
            let start = (start as i32).rem_euclid(change.period() as i32) as u32;
            *costs.entry((number, start)).or_insert_with(|| {
                let (request, addresses) = &self.shapes[number];
                request
                    .cost(
                        &addresses.map(|address| Some(change.apply(address?.wrapping_add(start)))),
                    )
                    .actual
            })
        };
        for (member, by_flip) in self.members.iter().zip(&self.requests) {
            let offsets = match change {
                // A run-time row or column moves all lanes alike, however long the rows are.
                Change::Padding { pitch, .. }
                    if rows == Rows::OfPitch && !member.runs_across(pitch) =>
                {
                    vec![0]
                }
                _ => offsets(member.possible(member.pattern.offset.bits), change.period()),
            };
            (offsets.len() * by_flip.len() <= MOST_CASES).then_some(())?;
            let before = sum;
            for (offset, warps) in offsets
                .iter()
                .flat_map(|&offset| by_flip.iter().map(move |warps| (offset, warps)))
            {
                let total: u32 = warps
                    .iter()
                    .map(|&(number, start)| cost((number, start.wrapping_add(offset))))
                    .sum();
                sum = f64::max(
                    sum,
                    before + (f64::from(total) / warps.len() as f64 - member.ideal),
                );
                (sum < limit - ROUNDING).then_some(())?;
            }
            accesses += usize::from(sum > before + ROUNDING);
        }
        Some(Excess {
            wavefronts: sum,
            accesses,
        })
    }
}

fn flipped(member: &Member, address: u32, by: u32) -> u32 {
    let Pattern { flip, rotates, .. } = member.pattern;
    let (address, field) = (address.wrapping_sub(member.constant), downwards(flip.bits));
    let moved = if rotates {
        address & !field | address.wrapping_add(by) & field
    } else {
        address ^ by
    };
    moved.wrapping_add(member.constant)
}

/// The remainders that a number with these bits can leave, or more than [`MOST_CASES`] of them.
fn offsets(bits: u32, period: u32) -> Vec<u32> {
    if period.is_power_of_two() || bits == 0 {
        return subsets(bits & (period - 1));
    }
    (0..period)
        .step_by(1 << (bits | period).trailing_zeros())
        .take(MOST_CASES + 1)
        .collect()
}

/// The numbers that have no other bits than these, or more than [`MOST_CASES`] of them.
fn subsets(bits: u32) -> Vec<u32> {
    let next = |&subset: &u32| Some(subset.wrapping_sub(bits) & bits).filter(|&next| next != 0);
    std::iter::successors(Some(0), next)
        .take(MOST_CASES + 1)
        .collect()
}
