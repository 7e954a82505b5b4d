//! The best padding and the best swizzle of one array.

use super::changes::{other_pitches, paddings, swizzles};
use super::proof::{Excess, Prover, Rows};
use super::{Array, Change, Layout, Member, SharedMemory};
use crate::analysis::access::lanes::Store;
use crate::analysis::ir::cost::{BANK_BYTES, Cost, Request, Service};

/// What one more instruction is taken to cost, in wavefronts.
const INSTRUCTION: f64 = 0.5;

pub fn solve(
    store: &Store,
    warps: usize,
    memory: &SharedMemory,
    array: Array,
    members: &mut [Member],
) -> Vec<Layout> {
    // The worst first: they rule out most changes.
    members.sort_by(|a, b| (b.before - b.ideal).total_cmp(&(a.before - a.ideal)));
    let members = &*members;
    let conflicts = members.iter().filter(|it| it.before > it.ideal).count();
    if conflicts == 0 {
        return Vec::new();
    }
    let variable = array.variable.map(|it| &memory.variables[it]);
    let unchanged = Layout {
        array: Some(array),
        name: variable.map(|it| it.name.clone()),
        accesses: members.len(),
        ..Layout::unchanged(
            members[0].instruction,
            conflicts,
            members.iter().map(|it| it.before).sum(),
            members.iter().map(|it| it.ideal).sum(),
        )
    };
    let origin = memory.fixed.start + array.offset;
    let other_pitches = other_pitches(array, members);
    // The best of some changes, if it leaves less than `limit` beyond the ideal.
    let best = |prover: &Prover, changes: Vec<(Change, Rows)>, ideal: f64, mut limit: f64| {
        let mut best = None;
        for (change, rows) in changes {
            if let Some(excess) = prover.excess(change, rows, limit) {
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
                fits_any_rows: prover
                    .excess(change, Rows::Any, wavefronts + Prover::LEAST)
                    .is_some(),
                after: unchanged.before.min(ideal + wavefronts),
                ideal,
                conflicts_after: accesses,
                ..unchanged.clone()
            },
        )
    };
    let all_paddings = |unit: u32| {
        let inferred = array.row_bytes.map(|it| (it, Rows::OfPitch));
        let pitches = inferred
            .into_iter()
            .chain(other_pitches.iter().map(|&it| (it, Rows::Any)));
        let whole = pitches.filter(|it| it.0 > array.element_bytes);
        Vec::from_iter(
            whole.flat_map(|(pitch, rows)| paddings(pitch, unit).map(move |it| (it, rows))),
        )
    };

    // Each access must stay aligned, and in one piece.
    let unit = (members.iter().map(|it| it.request.span())).fold(BANK_BYTES, u32::max);
    let prover = Prover::new(store, warps, members, origin);
    let all_swizzles = Vec::from_iter(swizzles(array, unit).map(|it| (it, Rows::Any)));
    let [mut padding, swizzle] = [all_paddings(unit), all_swizzles].map(|all| {
        best(
            &prover,
            all,
            unchanged.ideal,
            unchanged.before - unchanged.ideal,
        )
    });

    // Unless the compiler made the vectors, and will take them apart again. That must rid it of every conflict.
    let rivals = [&padding, &swizzle].into_iter().flatten();
    let mut least = rivals.map(|it| it.after).fold(unchanged.before, f64::min);
    let may_split = least > unchanged.ideal && origin < memory.fixed.end;
    let narrowest = variable.map_or(BANK_BYTES, |it| it.alignment.max(BANK_BYTES));
    for width in [8, 4]
        .into_iter()
        .filter(|&it| may_split && (narrowest..unit).contains(&it))
    {
        let Some(pieces) = split(store, warps, members, width) else {
            break;
        };
        let ideal: f64 = pieces.iter().map(|it| it.ideal).sum();
        let cost = ideal + INSTRUCTION * (pieces.len() - members.len()) as f64;
        if cost >= least {
            continue;
        }
        let prover = Prover::new(store, warps, &pieces, origin);
        if let Some(layout) = best(&prover, all_paddings(width), ideal, Prover::LEAST) {
            least = cost;
            padding = Some(Layout {
                splits_vectors: true,
                ..layout
            });
        }
    }
    match (padding, swizzle) {
        (None, None) => vec![unchanged],
        (padding, swizzle) => padding.into_iter().chain(swizzle).collect(),
    }
}

/// The accesses, with none wider than `width`. `None` if a wider one is no plain load or store.
fn split(store: &Store, warps: usize, members: &[Member], width: u32) -> Option<Vec<Member>> {
    let mut pieces = Vec::new();
    for member in members {
        let Request { service, .. } = member.request;
        if member.request.span() <= width {
            pieces.push(member.clone());
            continue;
        }
        matches!(service, Service::SharedLoad | Service::SharedStore).then_some(())?;
        for offset in (0..member.request.width).step_by(width as usize) {
            let mut piece = Member {
                request: Request { service, width },
                constant: member.constant.wrapping_add(offset),
                ..member.clone()
            };
            let costs = (0..warps).map(|warp| piece.request.cost(&piece.of_warp(store, warp)));
            piece.ideal = costs.sum::<Cost>().ideal_per_request();
            pieces.push(piece);
        }
    }
    Some(pieces)
}
