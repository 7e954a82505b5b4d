//! Where the instructions of one block's footprint point in other blocks.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::atomics::{Atomics, Line};
use super::footprint::{Footprint, Touch};
use crate::analysis::ir::cost::SECTOR_BYTES;
use crate::arch::Dim3;
use crate::estimate::execute::{Executor, LINE_BYTES, WARP};
use crate::estimate::fix::BUFFER_BIT;
use crate::estimate::{block_at, scatter};

const MOST_GROUPS: usize = 48;
/// Instructions that may be run for finding addresses.
const BUDGET: u64 = 600_000;

/// Instructions whose addresses move together from block to block.
#[derive(Default)]
pub struct Group {
    /// One of them, a thread that runs it, and its address in the block of the footprint.
    leader: usize,
    thread: u32,
    address: u64,
    pub touches: Vec<Touch>,
    /// Those of one block.
    atomics: Atomics,
    /// For each of the first blocks, how far its addresses lie from those. `None` if it has none.
    pub shifts: Vec<Option<i64>>,
}

pub fn of(
    executor: &mut Executor,
    grid: Dim3,
    block: [u32; 3],
    footprint: &Footprint,
) -> Vec<Group> {
    let buffer = |it: &Touch| (it.index, it.sector >> (BUFFER_BIT - SECTOR_BYTES.ilog2()));
    let mut waiting = BTreeMap::from_iter(HashMap::from_iter(footprint.touches.iter().map(buffer)));
    let others = (1..WARP as u64).map(|it| block_at(grid, scatter(it) % grid.blocks()));
    let blocks = Vec::from_iter([block].into_iter().chain(others));
    let (mut groups, mut by_moves, mut group_of) =
        (Vec::new(), HashMap::default(), HashMap::default());
    // A thread in the middle is the last to lie beyond an edge.
    let Dim3([x, y, z]) = executor.program.block;
    for thread in [x / 2 + x * (y / 2 + y * (z / 2)), 0, x * y * z - 1] {
        if waiting.is_empty() {
            break;
        }
        let firsts = executor.across(&blocks, thread);
        for &index in waiting.keys() {
            let (leader, firsts) = (index as usize, firsts.get(index as usize));
            let Some(address) = firsts[0] else { continue };
            let moves = (thread, firsts.map(|it| Some(it?.wrapping_sub(address))));
            if groups.len() < MOST_GROUPS && !by_moves.contains_key(&moves) {
                by_moves.insert(moves, groups.len());
                groups.push(Group {
                    leader,
                    thread,
                    address,
                    ..Group::default()
                });
            }
            group_of.extend(by_moves.get(&moves).map(|&group| (index, group)));
        }
        waiting.retain(|index, _| !group_of.contains_key(index));
    }
    // An instruction that none of those threads runs moves with another on its buffer, or failing that with any.
    for (index, buffer) in waiting {
        let on_buffer = groups
            .iter()
            .position(|it| it.address >> BUFFER_BIT == buffer);
        group_of.insert(index, on_buffer.unwrap_or(0));
    }
    if !groups.is_empty() {
        deal(footprint, &group_of, &mut groups);
    }
    groups
}

fn deal(footprint: &Footprint, group_of: &HashMap<u32, usize>, groups: &mut [Group]) {
    (footprint.touches.iter())
        .for_each(|touch| groups[group_of[&touch.index]].touches.push(*touch));
    let mut by_line = BTreeMap::<_, Line>::new();
    for ((index, line), &own) in BTreeMap::from_iter(&footprint.atomics) {
        by_line.entry((group_of[index], line)).or_default().add(own);
    }
    for ((group, _), line) in by_line {
        groups[group].atomics = groups[group].atomics.and(Atomics::of(line));
    }
}

/// Finds the shifts of up to so many blocks, and tells of how many.
pub fn follow(executor: &mut Executor, grid: Dim3, groups: &mut [Group], blocks: u64) -> u64 {
    let (start, mut done) = (executor.work(), 0);
    while done < blocks && executor.work() - start < BUDGET {
        let batch = (done..blocks.min(done + WARP as u64)).map(|it| block_at(grid, it));
        let batch = Vec::from_iter(batch);
        for groups in groups.chunk_by_mut(|a, b| a.thread == b.thread) {
            let firsts = executor.across(&batch, groups[0].thread);
            for group in groups {
                let shift =
                    |it: &Option<u64>| Some(it.as_ref()?.wrapping_sub(group.address) as i64);
                group
                    .shifts
                    .extend(firsts.get(group.leader)[..batch.len()].iter().map(shift));
            }
        }
        done += batch.len() as u64;
    }
    done
}

impl Group {
    /// Each block that has its addresses, and their shift.
    pub fn blocks(&self) -> impl Iterator<Item = (u32, i64)> {
        (0..)
            .zip(&self.shifts)
            .filter_map(|(block, &shift)| Some((block, shift?)))
    }

    /// Those of a whole grid.
    pub fn atomics(&self, grid: Dim3) -> Atomics {
        let mut users = HashMap::<i64, (u32, u32, f64)>::default();
        for (block, shift) in self.blocks().filter(|_| !self.atomics.is_empty()) {
            let (_, last, count) = users
                .entry(shift >> LINE_BYTES.ilog2())
                .or_insert((block, block, 0.0));
            (*last, *count) = (block, *count + 1.0);
        }
        // A line that is used all through the first blocks goes on being used.
        let seen = self.shifts.len() as f64;
        let all =
            |&(first, last, count): &(u32, u32, f64)| match f64::from(last - first) > seen / 2.0 {
                true => count * grid.blocks() as f64 / seen,
                false => count,
            };
        let blocks = self.blocks().count() as f64 * grid.blocks() as f64 / seen.max(1.0);
        self.atomics
            .times(blocks, users.values().map(all).fold(0.0, f64::max))
    }
}
