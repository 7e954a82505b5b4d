//! The flaws that a kernel's launch shows, each with its fix.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Analysis;
use crate::analysis::census::{self, Idiom};
use crate::analysis::ir::cost::is_uncoalesced;
use crate::analysis::ir::step::Direction;
use crate::arch::cliffs::cliffs;
use crate::arch::limits::MAX_REGS_PER_THREAD;
use crate::arch::{Launch, Limits, Occupancy, occupancy};
use crate::cubin::SpillSite;
use crate::estimate::{Count, Fix, Flaw, Mend, in_single_precision};
use crate::ingest::OpenFunction;
use crate::sass::{Value, index_of, pc_of};

impl OpenFunction {
    /// Each with its first instruction, if it belongs to a source line and not to the whole kernel.
    pub fn fixes(&self, counts: &[Count]) -> Vec<(Flaw, Option<u32>, Fix)> {
        let Some(analysis) = self.analysis() else {
            return Vec::new();
        };
        let mut flawed = Vec::from_iter(
            (0..)
                .zip(counts)
                .filter_map(|(at, it)| Some((flaw(it)?, at))),
        );
        let doubles = census::of_sass(&analysis, [].into_iter(), |_| true, &[]).into_iter();
        let doubles = doubles.filter(|it| it.operation.idiom == Some(Idiom::FloatViaDouble));
        flawed.extend(doubles.map(|it| (Flaw::Fp64, it.first)));

        let (lines, mut by_line) = (self.lines(), BTreeMap::<_, Vec<_>>::new());
        for (flaw, at) in flawed {
            let line = lines.at(pc_of(at)).map(|it| (it.own.file, it.own.line));
            by_line.entry((flaw, line)).or_default().push(at);
        }
        let of_line = |((flaw, _), own): ((Flaw, _), Vec<usize>)| {
            let fix = match flaw {
                Flaw::BankConflicts => Fix::of(own.iter().map(|&at| (at, Mend::ConflictFree))),
                Flaw::Fp64 => in_single_precision(&analysis.code, &own),
                _ => transposing(counts, &own),
            };
            (flaw, Some(pc_of(own[0])), fix)
        };
        let next_tier = Fix {
            next_tier: true,
            ..Fix::default()
        };
        (by_line.into_iter().map(of_line))
            .chain(self.without_spills().map(|fix| (Flaw::Spills, None, fix)))
            .chain([(Flaw::Occupancy, None, next_tier)])
            .collect()
    }

    fn without_spills(&self) -> Option<Fix> {
        let sites = self.spills()?.sites.iter().filter(|it| !it.is_shared);
        Some(Fix {
            more_regs: most_live_words(&self.analysis()?, sites.clone())?,
            ..Fix::of(sites.map(|it| (index_of(it.pc), Mend::Removed)))
        })
        .filter(|it| !it.mends.is_empty())
    }
}

/// The most words of the stack that wait for a refill at once. The frame is far larger, as ptxas seldom reuses a slot.
fn most_live_words<'a>(
    analysis: &Analysis,
    sites: impl Iterator<Item = &'a SpillSite>,
) -> Option<u32> {
    let (cfg, mut accesses) = (analysis.cfg().ok()?, BTreeMap::new());
    for site in sites {
        let instruction = analysis.code.instruction(index_of(site.pc))?;
        let first = instruction.operands.iter().find_map(|it| match it.value {
            Value::Memory { address, .. } => Some(address.offset / 4),
            _ => None,
        })?;
        let words = first..first + i64::from(site.bytes.div_ceil(4));
        accesses.insert(index_of(site.pc), (site.is_store, words));
    }
    let (mut at_start, mut most, mut has_changed) =
        (vec![BTreeSet::new(); cfg.blocks().len()], 0, true);
    while std::mem::take(&mut has_changed) {
        for &block in cfg.reverse_postorder().iter().rev() {
            let after = cfg.successors(block).iter().flat_map(|&it| &at_start[it]);
            let mut live = BTreeSet::from_iter(after.copied());
            for (_, (is_store, words)) in accesses
                .range(cfg.blocks()[block].instructions.clone())
                .rev()
            {
                match is_store {
                    true => words.clone().for_each(|word| _ = live.remove(&word)),
                    false => live.extend(words.clone()),
                }
                most = most.max(live.len() as u32);
            }
            has_changed |= live != at_start[block];
            at_start[block] = live;
        }
    }
    Some(most)
}

pub(super) fn is_scattered(count: &Count) -> bool {
    (count.sectors.mean())
        .is_some_and(|it| is_uncoalesced(it.per_request(), it.ideal_per_request()))
}

fn flaw(count: &Count) -> Option<Flaw> {
    match (
        is_scattered(count) && count.rows.is_some(),
        count.direction?,
    ) {
        (true, Direction::Load) => Some(Flaw::UncoalescedLoads),
        (true, Direction::Store) => Some(Flaw::UncoalescedStores),
        _ => (count.wavefronts.actual > count.wavefronts.ideal).then_some(Flaw::BankConflicts),
    }
}

/// An array has one layout, so every access that goes through it as these do moves with them.
fn transposing(counts: &[Count], own: &[usize]) -> Fix {
    let is_shared = |rows: &_| own.iter().any(|&at| counts[at].rows.as_ref() == Some(rows));
    let moved =
        |(at, count): (usize, &Count)| Some((at, Mend::Transposed(count.rows.filter(is_shared)?)));
    Fix::of((0..).zip(counts).filter_map(moved))
}

/// `None` if there is no next tier. A kernel that cannot have the registers is taken to need no more.
pub(super) fn occupancy_after(fix: &Fix, limits: &Limits, launch: Launch) -> Option<Occupancy> {
    let more = (launch.regs..=MAX_REGS_PER_THREAD.min(launch.regs + fix.more_regs)).rev();
    let launch = (more.map(|regs| Launch { regs, ..launch }))
        .find(|&it| occupancy(limits, it).blocks > 0)?;
    match fix.next_tier {
        true => Some(
            cliffs(limits, launch)
                .into_iter()
                .find(|it| it.delta < 0)?
                .beyond,
        ),
        false => Some(occupancy(limits, launch)),
    }
}
