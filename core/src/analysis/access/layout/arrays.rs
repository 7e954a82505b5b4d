//! Which accesses belong to one array.

use std::ops::Range;

use foldhash::HashSet;

use super::rows::row_bytes;
use super::{Member, SharedMemory};
use crate::analysis::access::Direction;
use crate::analysis::ir::cost::Service;

/// A struct of tiles has few. More parts than this are the pieces of one array.
const MOST_FIELDS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// Its place in [`SharedMemory::variables`], if it is all of that variable.
    pub variable: Option<usize>,
    /// From the start of the kernel's shared memory.
    pub offset: u32,
    /// `None` in dynamic shared memory, unless another array follows.
    pub bytes: Option<u32>,
    /// `None` if no access steps from row to row.
    pub row_bytes: Option<u32>,
    pub element_bytes: u32,
}

pub fn arrays(mut members: Vec<Member>, memory: &SharedMemory) -> Vec<(Array, Vec<Member>)> {
    members.sort_by_key(|member| (memory.region(member.anchor).start, member.start));
    let mut arrays = Vec::new();
    for members in members.chunk_by(|a, b| memory.region(a.anchor) == memory.region(b.anchor)) {
        let region = memory.region(members[0].anchor);
        let variable = memory.variable_at(members[0].anchor);
        let alignment = variable.map(|it| memory.variables[it].alignment);
        let is_dynamic = region.end == u32::MAX;
        let describe = |members: &[Member], bytes: Range<u32>, variable| {
            let element_bytes = element_bytes(members, alignment);
            let array = Array {
                variable,
                offset: bytes.start.saturating_sub(memory.fixed.start),
                bytes: (bytes.end != u32::MAX).then(|| bytes.end.saturating_sub(bytes.start)),
                row_bytes: row_bytes(members, element_bytes),
                element_bytes,
            };
            (array, members.to_vec())
        };
        let parts = parts(members);
        let start = |part: &&[Member]| part[0].start.max(region.start);
        let apart = Vec::from_iter(parts.iter().enumerate().map(|(at, part)| {
            let end = parts.get(at + 1).map_or(region.end, start);
            describe(part, start(part)..end, None)
        }));
        // Dynamic shared memory is declared as one variable, and carved up by hand.
        let has_fields = parts.len() > 1
            && (is_dynamic
                || parts.len() <= MOST_FIELDS
                    && parts.iter().all(|it| lacking(it).is_none())
                    && apart.iter().all(|it| it.0.row_bytes.is_some())
                    && apart
                        .iter()
                        .any(|it| it.0.row_bytes != apart[0].0.row_bytes));
        match variable {
            Some(_) if !has_fields => {
                let start = if is_dynamic {
                    start(&members)
                } else {
                    region.start
                };
                arrays.push(describe(members, start..region.end, variable));
            }
            _ => arrays.extend(apart),
        }
    }
    arrays
}

/// An element is no larger than any access, nor than the variable's alignment. Matrices are of 16-bit numbers.
fn element_bytes(members: &[Member], alignment: Option<u32>) -> u32 {
    let size = |it: &Member| match it.request.service {
        Service::Matrix => 2,
        _ => it.request.width,
    };
    members.iter().map(size).chain(alignment).min().unwrap_or(1)
}

/// Accesses whose addresses overlap are one array's. So are those that follow, if they only repeat these further on.
fn parts(members: &[Member]) -> Vec<&[Member]> {
    let (mut parts, mut first, mut next) = (Vec::new(), 0, 0);
    while let Some(member) = members.get(next) {
        let (mut end, mut count) = (member.end, 1);
        while let Some(other) = members.get(next + count).filter(|it| it.start < end) {
            (end, count) = (end.max(other.end), count + 1);
        }
        if next > first && !continues(&members[first..next], &members[next..next + count]) {
            parts.push(&members[first..next]);
            first = next;
        }
        next += count;
    }
    parts.push(&members[first..]);
    parts
}

/// An access with a run-time offset is seen only where that is 0, but may reach all of the array.
fn continues(array: &[Member], next: &[Member]) -> bool {
    let moving = || array.iter().filter(|it| it.step().is_some());
    if lacking(next).is_some_and(|direction| moving().any(|it| it.direction == direction)) {
        return true;
    }
    let [known, repeated] =
        [array, next].map(|all| HashSet::from_iter(all.iter().map(Member::form)));
    let fixed = array.iter().filter(|it| it.step().is_none());
    repeated.is_subset(&known) && fixed.map(Member::form).all(|it| repeated.contains(&it))
}

/// What a whole array would have too.
fn lacking(members: &[Member]) -> Option<Direction> {
    let lacks = |&wanted: &Direction| {
        (members.iter()).all(|it| it.direction != wanted && it.direction != Direction::Atomic)
    };
    [Direction::Load, Direction::Store].into_iter().find(lacks)
}
