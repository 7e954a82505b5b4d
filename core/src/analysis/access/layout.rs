//! Paddings and swizzles that remove bank conflicts, each proved by costing the moved addresses again.

mod arrays;
mod proof;
mod rows;

use std::ops::Range;
use std::rc::Rc;

use super::addresses::Observation;
use super::lanes::{Lanes, Store, WARP};
use super::value::{Pattern, Value, upwards};
use super::{Access, Direction, Threads, observe};
use crate::analysis::ir::cost::{BANK_BYTES, BANKS, Request};
use crate::analysis::{Analysis, Obstacle};
use crate::cubin::SharedVariable;
pub use arrays::Array;
use proof::{Excess, Prover};

const ROW_OF_BANKS: u32 = BANKS * BANK_BYTES;
/// More than any GPU has. Bits above it name a block of the cluster.
const SHARED_BYTES: u32 = 1 << 18;

/// What a binary records of a function's shared memory.
#[derive(Default)]
pub struct SharedMemory {
    /// The addresses of the static part.
    pub fixed: Range<u32>,
    pub variables: Vec<SharedVariable>,
}

/// A new place for each byte of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// `bytes` more after every `pitch`.
    Padding { pitch: u32, bytes: u32 },
    /// CuTe's `Swizzle<bits, base, shift>`, on byte offsets.
    Swizzle { bits: u32, base: u32, shift: u32 },
}

/// The best change of one kind for one array. Wavefronts are summed over one request of each access.
#[derive(Clone, Debug)]
pub struct Layout {
    pub array: Array,
    pub name: Option<String>,
    /// The access with the worst conflict.
    pub instruction: usize,
    pub accesses: usize,
    /// `None` if no change helps.
    pub change: Option<Change>,
    pub before: f64,
    /// For the least favourable run-time offsets.
    pub after: f64,
    pub ideal: f64,
    /// How many of the accesses have a conflict.
    pub conflicts_before: usize,
    pub conflicts_after: usize,
}

impl SharedMemory {
    fn variable_at(&self, address: u32) -> Option<usize> {
        let offset = address.saturating_sub(self.fixed.start);
        let started = self
            .variables
            .partition_point(|it| it.bytes.start <= offset);
        let place = started.checked_sub(1)?;
        (self.variables[place].bytes.is_empty() == (address >= self.fixed.end)).then_some(place)
    }

    /// The variable around an address, or else the static or the dynamic part.
    fn region(&self, address: u32) -> Range<u32> {
        match self
            .variable_at(address)
            .map(|it| &self.variables[it].bytes)
        {
            _ if address >= self.fixed.end => self.fixed.end..u32::MAX,
            Some(bytes) => self.fixed.start + bytes.start..self.fixed.start + bytes.end,
            None => self.fixed.clone(),
        }
    }
}

impl Change {
    fn apply(self, offset: u32) -> u32 {
        match self {
            Change::Padding { pitch, bytes } => {
                offset.wrapping_add((offset / pitch).wrapping_mul(bytes))
            }
            Change::Swizzle { bits, base, shift } => {
                offset ^ offset >> shift & ((1 << bits) - 1) << base
            }
        }
    }

    /// Moving all lanes by this much changes no conflict.
    fn period(self) -> u32 {
        match self {
            Change::Padding { pitch, .. } => pitch,
            Change::Swizzle { bits, base, shift } => 1 << (base + shift + bits),
        }
    }
}

/// An access whose addresses are known. They are those for run-time offsets of 0.
#[derive(Clone)]
struct Member {
    instruction: usize,
    request: Request,
    direction: Direction,
    pattern: Pattern,
    constant: u32,
    active: Lanes,
    /// Of all threads that run it, in their order.
    addresses: Rc<[u32]>,
    /// Of the first warp that does, counted from `start`.
    first_warp: [Option<u32>; WARP],
    start: u32,
    end: u32,
    /// An address that lies in its array, even if a run-time offset or guard is what keeps some others there.
    anchor: u32,
    before: f64,
    ideal: f64,
}

/// For each array that has a conflict, its best padding and its best swizzle.
pub fn layouts(
    analysis: &Analysis,
    threads: Threads,
    memory: &SharedMemory,
) -> Result<Vec<Layout>, Obstacle> {
    observe(analysis, threads, |store, accesses, observations| {
        let members = |warps| {
            let seen = accesses.iter().zip(observations);
            seen.filter_map(move |(&access, &seen)| Member::new(store, warps, access, seen?))
        };
        // A block whose size is not known is no larger than its arrays allow.
        let fit = |warps| members(warps).all(|it| it.end <= memory.region(it.anchor).end);
        let warps = match threads {
            Threads::Unknown => Vec::from_iter(1..=store.warps())
                .partition_point(|&it| fit(it))
                .max(1),
            _ => store.warps(),
        };
        let mut layouts = Vec::new();
        for (array, mut members) in arrays::arrays(members(warps).collect(), memory) {
            layouts.extend(solve(store, warps, memory, array, &mut members));
        }
        layouts.sort_by_key(|layout| layout.instruction);
        layouts
    })
}

fn solve(
    store: &Store,
    warps: usize,
    memory: &SharedMemory,
    array: Array,
    members: &mut [Member],
) -> Vec<Layout> {
    // The worst first: they rule out most changes.
    members.sort_by(|a, b| (b.before - b.ideal).total_cmp(&(a.before - a.ideal)));
    let (before, ideal) =
        (members.iter()).fold((0.0, 0.0), |sum, it| (sum.0 + it.before, sum.1 + it.ideal));
    let conflicts = members.iter().filter(|it| it.before > it.ideal).count();
    if conflicts == 0 {
        return Vec::new();
    }
    let unchanged = Layout {
        array,
        name: array.variable.map(|it| memory.variables[it].name.clone()),
        instruction: members[0].instruction,
        accesses: members.len(),
        change: None,
        before,
        after: before,
        ideal,
        conflicts_before: conflicts,
        conflicts_after: conflicts,
    };
    // Each access must stay aligned, and in one piece.
    let unit = (members.iter().map(|it| it.request.span())).fold(BANK_BYTES, u32::max);
    let prover = Prover::new(store, warps, members, memory.fixed.start + array.offset);
    let best = |changes: Vec<Change>| {
        let (mut best, mut limit) = (None, before - ideal);
        for change in changes {
            if let Some(excess) = prover.excess(change, limit) {
                (best, limit) = (Some((change, excess)), excess.wavefronts);
            }
        }
        best.map(
            |(
                change,
                Excess {
                    wavefronts,
                    accesses,
                },
            )| Layout {
                change: Some(change),
                after: before.min(ideal + wavefronts),
                conflicts_after: accesses,
                ..unchanged.clone()
            },
        )
    };
    let found = Vec::from_iter(
        [paddings(array, unit), swizzles(array, unit)]
            .into_iter()
            .filter_map(best),
    );
    if found.is_empty() {
        vec![unchanged]
    } else {
        found
    }
}

/// The cheapest come first.
fn paddings(array: Array, unit: u32) -> Vec<Change> {
    let is_usable = |pitch: &u32| pitch.is_multiple_of(unit) && *pitch < SHARED_BYTES;
    let Some(pitch) = array.row_bytes.filter(is_usable) else {
        return Vec::new();
    };
    let sizes = (unit..ROW_OF_BANKS).step_by(unit as usize);
    (sizes.filter(|bytes| bytes.is_power_of_two() || *bytes <= 4 * unit))
        .map(|bytes| Change::Padding { pitch, bytes })
        .collect()
}

/// Those that move the largest pieces come first, and of them the simplest. None moves a byte out of the array.
fn swizzles(array: Array, unit: u32) -> Vec<Change> {
    let end = ROW_OF_BANKS
        .ilog2()
        .min(array.bytes.map_or(u32::MAX, u32::trailing_zeros));
    let bases = (unit.ilog2()..end).rev();
    let fields = bases.flat_map(|base| (1..=end - base).map(move |bits| (base, bits)));
    fields
        .flat_map(|(base, bits)| {
            (bits..=10).map(move |shift| Change::Swizzle { bits, base, shift })
        })
        .collect()
}

impl Member {
    fn new(store: &Store, warps: usize, access: Access, seen: Observation) -> Option<Self> {
        let (Value::Known(pattern), Ok(cost), true) =
            (seen.address, access.cost, access.is_shared())
        else {
            return None;
        };
        let mut member = Member {
            instruction: access.instruction,
            request: access.request,
            direction: access.direction,
            pattern,
            constant: seen.offset,
            active: seen.active,
            addresses: Rc::default(),
            first_warp: [None; WARP],
            start: 0,
            end: 0,
            anchor: 0,
            before: cost.per_request(),
            ideal: cost.ideal_per_request(),
        };
        // Beside a run-time offset, an address can be negative.
        let of_warp = |warp| {
            member
                .of_warp(store, warp)
                .map(|it| Some(it?.cast_signed().max(0) as u32))
        };
        let all = Vec::from_iter((0..warps).map(of_warp));
        let first_warp = *all.iter().find(|it| it.iter().any(Option::is_some))?;
        member.addresses = all.iter().flatten().flatten().copied().collect();
        member.start = *member.addresses.iter().min()?;
        member.end = member.addresses.iter().max()? + member.request.span();
        member.first_warp = first_warp.map(|it| Some(it? - member.start));
        let lanes = Vec::from_iter(first_warp.into_iter().flatten());
        member.anchor = match member.step() {
            Some(_) => lanes[0].max(lanes[lanes.len() / 2]),
            None => lanes[0],
        };
        Some(member)
    }

    fn of_warp(&self, store: &Store, warp: usize) -> [Option<u32>; WARP] {
        self.request.addresses(
            &store.warp(self.pattern.lanes, warp),
            self.constant,
            &store.warp(self.active, warp),
        )
    }

    /// What the copies of one access have in common, wherever they point.
    fn form(&self) -> (Direction, Request, [Option<u32>; WARP]) {
        (self.direction, self.request, self.first_warp)
    }

    /// Those of a symbol's bits that an aligned address within the block can have.
    fn possible(&self, bits: u32) -> u32 {
        bits & (SHARED_BYTES - 1) & upwards(self.request.span())
    }

    /// The power of two that its run-time offset is a multiple of, if it has one.
    fn step(&self) -> Option<u32> {
        let bits = self.possible(self.pattern.offset.bits);
        (bits != 0).then(|| 1 << bits.trailing_zeros())
    }

    /// Whether the threads take consecutive elements of more than a row, as if the array were flat.
    fn runs_across(&self, pitch: u32) -> bool {
        let span = self.request.span();
        self.end - self.start > pitch && self.addresses.windows(2).all(|it| it[0] + span == it[1])
    }
}
