//! What the thread index decides of the branches and guards on the way to some instructions.

use foldhash::{HashMap, HashSet};

use super::threads::{Paths, ThreadSet, sides};
use crate::analysis::access::Block;
use crate::analysis::access::condition::{EITHER, Test};
use crate::analysis::access::lanes::{Lanes, Store};
use crate::analysis::access::state::Machine;
use crate::analysis::access::value::Value;
use crate::analysis::access::walk::{Observer, TurnObserver};
use crate::analysis::effort::Effort;
use crate::analysis::ir::slice::Slice;
use crate::analysis::ir::step::{Condition, Operation, Step};
use crate::arch::limits::MAX_THREADS_PER_BLOCK;

/// A branch at which some threads certainly go one way, while others may go the other.
#[derive(Clone, Copy)]
pub struct Split {
    pub block: usize,
    /// The successor and the threads of each.
    pub skipping: (usize, ThreadSet),
    pub waiting: (usize, ThreadSet),
    /// The loop that the first leave after fewer turns than the others.
    pub uneven_loop: Option<usize>,
}

impl Split {
    fn least_threads(&self) -> Option<u32> {
        self.skipping.1.lowest().max(self.waiting.1.lowest())
    }
}

#[derive(Default)]
struct Outcomes {
    branches: HashMap<usize, Test>,
    guards: HashMap<usize, Test>,
}

impl Observer for Outcomes {
    fn run(&mut self, machine: &mut Machine, index: usize, step: &Step) {
        if step.guard != Condition::TRUE {
            self.guards.insert(index, machine.guard);
        }
    }

    fn branch(&mut self, _: &Machine, block: usize, taken: Test) {
        self.branches.insert(block, taken);
    }
}

/// By block or instruction, each pair of active threads and outcomes that a condition had in some turn.
type Sightings = HashMap<usize, HashSet<[Lanes; 2]>>;

/// Watches a loop's turns for threads that leave while others stay, and for what the turns decide.
#[derive(Default)]
struct Turns {
    id: usize,
    /// The blocks whose branch the fixed point leaves open, each with the successors that stay and that leave.
    open: HashMap<usize, [usize; 2]>,
    /// For each of those, the split that needs the smallest block.
    splits: HashMap<usize, Split>,
    branches: Sightings,
    guards: Sightings,
    /// What the present turn has seen.
    compares_threads: bool,
    is_decided: bool,
}

impl Observer for Turns {
    fn run(&mut self, machine: &mut Machine, index: usize, step: &Step) {
        if step.guard != Condition::TRUE {
            (self.guards.entry(index).or_default())
                .insert([machine.active, machine.guard.outcomes()]);
        }
        if let Operation::Compare { .. } | Operation::Logic(_) = step.operation {
            let differs = |it: &Value| matches!(it.exact(), Some(Lanes::Stored(_)));
            self.compares_threads |= machine.inputs(step).iter().any(differs);
        }
    }

    fn branch(&mut self, machine: &Machine, block: usize, taken: Test) {
        (self.branches.entry(block).or_default()).insert([machine.active, taken.outcomes()]);
        let Some(&[stay, leave]) = self.open.get(&block) else {
            return;
        };
        let store = &*machine.algebra.store;
        self.is_decided |= store.set_bits(taken.outcomes()) & EITHER == 0;
        if let Lanes::All(_) = taken.outcomes() {
            return;
        }
        let active = ThreadSet::without(store, machine.active, 0);
        let staying = active & sides(store, taken.outcomes())[usize::from(stay != block + 1)];
        let split = Split {
            block,
            skipping: (leave, active - staying),
            waiting: (stay, staying),
            uneven_loop: Some(self.id),
        };
        let known = self.splits.get(&block);
        if !staying.is_empty()
            && staying != active
            && known.is_none_or(|it| split.least_threads() < it.least_threads())
        {
            self.splits.insert(block, split);
        }
    }
}

impl TurnObserver for Turns {
    fn wants_another(&mut self) -> bool {
        std::mem::take(&mut self.compares_threads) & std::mem::take(&mut self.is_decided)
    }
}

/// The paths of a slice, and the splits at the exits of these loops. `None` if it would take too long.
pub fn follow<'a>(
    block: &mut Block<'a>,
    slice: &Slice,
    loops: &[usize],
) -> Option<(Paths<'a>, Vec<Split>)> {
    let (graph, mut outcomes) = (block.graph, Outcomes::default());
    let effort = Effort::for_code(graph.program.len());
    let mut walk = block.walk(slice, &mut outcomes)?;
    let (mut splits, mut ended) = (Vec::new(), Vec::new());
    for &id in loops {
        let first = graph.order.ranks[graph.loops.all()[id].header];
        let body = &graph.order.blocks[first..first + graph.order.sizes[id]];
        effort.spend(body.len())?;
        let exit = |&block: &usize| {
            let &[a, b] = graph.cfg.successors(block) else {
                return None;
            };
            let is_open = walk
                .machine()
                .algebra
                .store
                .set_bits(outcomes.branches.get(&block)?.outcomes())
                & EITHER
                != 0;
            match [a, b].map(|it| graph.loops.contains(id, it)) {
                [true, false] if is_open => Some((block, [a, b])),
                [false, true] if is_open => Some((block, [b, a])),
                _ => None,
            }
        };
        let mut turns = Turns {
            id,
            open: body.iter().filter_map(exit).collect(),
            ..Turns::default()
        };
        if !turns.open.is_empty() {
            let has_ended = walk.take_turns(id, &mut turns);
            splits.extend(turns.splits.into_values());
            ended.extend(has_ended.then_some((turns.open, [turns.branches, turns.guards])));
        }
    }
    let store = &*walk.machine().algebra.store;
    let mut open = [&outcomes.branches, &outcomes.guards].map(|all| {
        let open = all
            .iter()
            .filter(|it| store.set_bits(it.1.outcomes()) & EITHER != 0);
        HashMap::from_iter(
            open.map(|(&key, test)| (key, test.divergence().is_some_and(|it| !it.is_index()))),
        )
    });
    for (exits, of_loop) in &ended {
        // Threads that part at an exit are a split, and judged as that.
        for ((open, sightings), are_branches) in open.iter_mut().zip(of_loop).zip([true, false]) {
            open.retain(|&key, _| {
                let is_settled =
                    |seen| is_settled(store, seen, are_branches && exits.contains_key(&key));
                !sightings.get(&key).is_some_and(is_settled)
            });
        }
    }
    let [open_branches, open_guards] = open;
    // Unrolled code repeats a few conditions many times.
    let mut met = HashMap::default();
    let mut known = [outcomes.branches, outcomes.guards].map(|all| {
        let known = (all.into_iter()).filter(|it| it.1.outcomes() != Lanes::All(EITHER));
        let mut sides = |it: Lanes| *met.entry(it).or_insert_with(|| sides(store, it));
        HashMap::from_iter(known.map(|(key, test)| (key, sides(test.outcomes()))))
    });
    for (_, of_loop) in ended {
        for (known, sightings) in known.iter_mut().zip(of_loop) {
            for (key, seen) in sightings {
                let [fails, holds] = in_any_turn(store, seen);
                let sides = known.entry(key).or_insert([fails, holds]);
                *sides = [sides[0] & fails, sides[1] & holds];
            }
        }
    }
    let [branches, guards] = known;
    let guards = (guards.into_iter().map(|(index, [_, holds])| (index, holds))).collect();
    Some((
        Paths {
            graph,
            branches,
            guards,
            open_branches,
            open_guards,
            effort,
        },
        splits,
    ))
}

/// Whether a condition was decided in every turn, and unless it `may_part` threads, alike for all.
fn is_settled(store: &Store, seen: &HashSet<[Lanes; 2]>, may_part: bool) -> bool {
    seen.iter().all(|&[active, outcomes]| {
        let active = ThreadSet::without(store, active, 0);
        let [fails, holds] = sides(store, outcomes).map(|it| it & active);
        fails.is_empty() || holds.is_empty() || may_part && (fails & holds).is_empty()
    })
}

/// The threads for which a condition may fail in some turn, and those for which it may hold.
fn in_any_turn(store: &Store, seen: HashSet<[Lanes; 2]>) -> [ThreadSet; 2] {
    let mut ever = [ThreadSet::default(); 2];
    for [active, outcomes] in seen {
        let (active, [fails, holds]) =
            (ThreadSet::without(store, active, 0), sides(store, outcomes));
        ever = [ever[0] | active & fails, ever[1] | active & holds];
    }
    // Of a thread that never came there, nothing was learned.
    let absent = ThreadSet::first(MAX_THREADS_PER_BLOCK) - (ever[0] | ever[1]);
    ever.map(|it| it | absent)
}
