//! Paddings and swizzles that remove bank conflicts, each proved by costing the moved addresses again.

mod arrays;
mod changes;
mod proof;
mod rows;
mod search;

use std::ops::Range;
use std::rc::Rc;

use super::addresses::Observation;
use super::lanes::{Lanes, Store, WARP};
use super::pattern::{Pattern, upwards};
use super::{Access, Cost, Direction, Given, Threads, observe};
use crate::analysis::ir::cost::{BANK_BYTES, BANKS, Request};
use crate::analysis::{Analysis, Obstacle};
use crate::cubin::SharedVariable;
pub use arrays::Array;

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
    /// `None` for conflicts whose addresses could not be followed.
    pub array: Option<Array>,
    pub name: Option<String>,
    /// The access with the worst conflict.
    pub instruction: usize,
    pub accesses: usize,
    /// The function's shared accesses that lie outside the proof.
    pub unchecked: usize,
    /// `None` if no change that was tried helps.
    pub change: Option<Change>,
    /// Whether the proof holds even if the rows are not as long as a padding takes them to be.
    pub fits_any_rows: bool,
    /// Whether wide accesses lose their alignment, and so become several.
    pub splits_vectors: bool,
    /// Whether it is for the given arguments only.
    pub needs_arguments: bool,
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

/// For each array that has a conflict, its best padding and its best swizzle. `launched` are the function's
/// accesses at their best known costs.
pub fn layouts(
    analysis: &Analysis,
    threads: Threads,
    given: &Given,
    memory: &SharedMemory,
    launched: &[Access],
) -> Result<Vec<Layout>, Obstacle> {
    observe(analysis, threads, given, |store, accesses, observations| {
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
            layouts.extend(search::solve(store, warps, memory, array, &mut members));
        }
        layouts.extend(Layout::unexplained(&accesses, launched));
        let unchecked = accesses
            .iter()
            .filter(|it| it.is_shared() && it.is_unanalyzed())
            .count();
        for layout in &mut layouts {
            (layout.unchecked, layout.needs_arguments) = (unchecked, !given.arguments.is_empty());
        }
        layouts.sort_by_key(|layout| layout.instruction);
        layouts
    })
}

impl Layout {
    fn unchanged(instruction: usize, conflicts: usize, before: f64, ideal: f64) -> Self {
        Self {
            array: None,
            name: None,
            instruction,
            accesses: conflicts,
            unchecked: 0,
            change: None,
            fits_any_rows: true,
            splits_vectors: false,
            needs_arguments: false,
            before,
            after: before,
            ideal,
            conflicts_before: conflicts,
            conflicts_after: conflicts,
        }
    }

    /// For the conflicts that only running the launch shows, if there are any.
    fn unexplained(walked: &[Access], launched: &[Access]) -> Option<Self> {
        let pairs = walked.iter().zip(launched);
        let missed = pairs.filter(|(walked, run)| run.has_conflict() && !walked.has_conflict());
        let costs =
            Vec::from_iter(missed.filter_map(|(_, it)| Some((it.instruction, it.cost.ok()?))));
        let excess = |cost: Cost| cost.per_request() - cost.ideal_per_request();
        let worst = costs
            .iter()
            .max_by(|a, b| excess(a.1).total_cmp(&excess(b.1)))?;
        let sum = |part: fn(Cost) -> f64| costs.iter().map(|it| part(it.1)).sum();
        let (before, ideal) = (sum(Cost::per_request), sum(Cost::ideal_per_request));
        Some(Self::unchanged(worst.0, costs.len(), before, ideal))
    }
}

impl Member {
    fn new(store: &Store, warps: usize, access: Access, seen: Observation) -> Option<Self> {
        let (Some(pattern), Ok(cost), true) =
            (store.pattern(seen.address), access.cost, access.is_shared())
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
