//! The instructions that each address is worked out from, with what is known of their results.

mod definitions;
mod words;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::addresses::{Addresses, Observation};
use super::loss::Loss;
use super::{Access, Threads, Unknown, with_block};
use crate::analysis::ir::slice::Targets;
use crate::analysis::ir::step::Slot;
use crate::analysis::{Analysis, Obstacle};
use definitions::{Definitions, Recorder};
use words::Words;

/// Unrolled code has thousands of accesses, and each may depend on all before it.
const MOST_STEPS: usize = 64;

/// An instruction in the trace of one address.
#[derive(Clone)]
pub struct TraceStep {
    pub access: Access,
    pub instruction: usize,
    pub role: Role,
    pub facts: Arc<Facts>,
    /// Whether knowledge of the address was lost here.
    pub is_loss: bool,
    /// Whether it leads to that loss, or from it to the access.
    pub bears_on_loss: bool,
    /// Whether the trace has all its steps.
    pub is_complete: bool,
}

crate::named! {
    Role {
        Step = "step",
        /// Paths with different values meet just before the instruction.
        Join = "join",
        Access = "access",
    }
}

/// Registers and their values, in words.
#[derive(Default)]
pub struct Facts {
    pub result: Option<String>,
    pub value: Option<String>,
    pub sources: Vec<(String, String)>,
    /// The sources that no instruction of the routine sets.
    pub inputs: Vec<String>,
}

/// One result of one instruction.
type Definition = (usize, Slot);

struct Node {
    facts: Arc<Facts>,
    loss: Option<Loss>,
    /// Whether that loss is not one of its sources'.
    loses: bool,
    /// `None` if finding them would take too long.
    sources: Option<Vec<Definition>>,
}

struct Tracer<'a> {
    definitions: Definitions<'a>,
    words: Words<'a>,
    nodes: HashMap<Definition, Arc<Node>>,
}

/// Access by access, the steps in address order and then the access. `arguments` says where constant bank 0 holds each.
pub fn traces(
    analysis: &Analysis,
    threads: Threads,
    arguments: &[Range<u32>],
) -> Result<Vec<TraceStep>, Obstacle> {
    let accesses = super::accesses(analysis, threads)?;
    with_block(analysis, threads, |block| {
        let (graph, geometry) = (block.graph, block.geometry);
        let mut observers = (Addresses::new(graph.program), Recorder::new(graph));
        let slice = block.slice(Targets::Accesses);
        let Some(walk) = slice.as_ref().and_then(|it| block.walk(it, &mut observers)) else {
            return accesses.into_iter().map(|it| alone(it, false)).collect();
        };
        let (Addresses { observations, .. }, recorder) = observers;
        let definitions = recorder.finish(walk.machine());
        let mut tracer = Tracer {
            words: Words::new(
                walk.machine(),
                geometry,
                analysis.code,
                arguments,
                &definitions,
            ),
            definitions,
            nodes: HashMap::default(),
        };
        let mut steps = Vec::new();
        for (number, (&access, seen)) in accesses.iter().zip(observations).enumerate() {
            let is_second = number > 0 && accesses[number - 1].instruction == access.instruction;
            match seen {
                Some(seen) => steps.extend(tracer.trace(access, is_second.into(), seen)),
                None => steps.push(alone(access, true)),
            }
        }
        steps
    })
}

fn alone(access: Access, is_complete: bool) -> TraceStep {
    TraceStep {
        access,
        instruction: access.instruction,
        role: Role::Access,
        facts: Arc::default(),
        is_loss: false,
        bears_on_loss: false,
        is_complete,
    }
}

impl Tracer<'_> {
    /// Of the instruction's access with the number `site`.
    fn trace(&mut self, access: Access, site: usize, seen: Observation) -> Vec<TraceStep> {
        let slots = self.definitions.address(access.instruction, site);
        let mut root = self.read(access.instruction, &slots, None);
        let value = Some(self.words.address(seen.address, seen.offset));
        (Arc::get_mut(&mut root.facts).into_iter()).for_each(|it| it.value = value.clone());
        let loss = seen.address.loss();
        let lost_at = loss.and_then(|it| Unknown::Lost(it).instruction());
        // It is not among the sources if it steers a branch, and so picks among them.
        let origin = lost_at.and_then(|at| {
            let results = self.definitions.results(at).into_iter();
            let mut results = results.map(|slot| ((at, slot), self.node((at, slot))));
            Some(results.find(|(_, node)| node.loses && node.loss == loss)?.0)
        });

        let starts = root.sources.iter().flatten().copied().chain(origin);
        let (mut found, is_whole) = self.ancestors(starts.collect(), loss);
        let is_complete = is_whole && root.sources.is_some();
        let causes = self.ancestors(origin.into_iter().collect(), loss).0;
        let causes = HashSet::from_iter(causes.into_iter().map(|it| it.0.0));
        found.extend(origin.map(|it| (it, self.node(it))));
        found.sort_by_key(|(it, node)| (it.0, Some(*it) != origin, node.loss.is_none()));
        found.dedup_by_key(|(it, _)| it.0);

        let last = TraceStep {
            bears_on_loss: loss.is_some(),
            ..alone(access, is_complete)
        };
        let step = |(definition, node): (Definition, Arc<Node>)| TraceStep {
            instruction: definition.0,
            role: Role::Step,
            facts: node.facts.clone(),
            is_loss: Some(definition) == origin,
            bears_on_loss: loss.is_some()
                && (origin.is_none() || node.loss.is_some() || causes.contains(&definition.0)),
            ..last.clone()
        };
        let join = lost_at
            .filter(|_| origin.is_none())
            .map(|instruction| TraceStep {
                instruction,
                role: Role::Join,
                is_loss: true,
                ..last.clone()
            });
        let mut steps = Vec::from_iter(join.into_iter().chain(found.into_iter().map(step)));
        steps.sort_by_key(|it| it.instruction);
        steps.push(TraceStep {
            facts: root.facts,
            ..last
        });
        steps
    }

    /// The nearest, those that carry `loss` first, and whether they are all.
    fn ancestors(
        &mut self,
        mut queue: VecDeque<Definition>,
        loss: Option<Loss>,
    ) -> (Vec<(Definition, Arc<Node>)>, bool) {
        let (mut found, mut met, mut is_complete) = (Vec::new(), HashSet::default(), true);
        while let Some(definition) = queue.pop_front() {
            if !met.insert(definition) {
                continue;
            }
            if found.len() == MOST_STEPS {
                return (found, false);
            }
            let node = self.node(definition);
            is_complete &= node.sources.is_some();
            for &source in node.sources.iter().flatten().take(MOST_STEPS + 1) {
                match loss.is_some() && node.loss == loss {
                    true => queue.push_front(source),
                    false => queue.push_back(source),
                }
            }
            found.push((definition, node));
        }
        (found, is_complete)
    }

    fn node(&mut self, definition @ (index, slot): Definition) -> Arc<Node> {
        if let Some(node) = self.nodes.get(&definition) {
            return node.clone();
        }
        let slots = self.definitions.sources(definition);
        let node = Arc::new(self.read(index, &slots, Some(slot)));
        self.nodes.insert(definition, node.clone());
        node
    }

    fn read(&mut self, index: usize, slots: &[Slot], result: Option<Slot>) -> Node {
        let cell = result.and_then(|slot| self.definitions.after(index, slot));
        let loss = cell.and_then(words::loss);
        let mut facts = Facts {
            result: result.map(words::register),
            value: result
                .zip(cell)
                .map(|(slot, cell)| self.words.cell(slot, cell)),
            ..Facts::default()
        };
        let (mut sources, mut loses) = (Some(Vec::new()), loss.is_some());
        for &slot in slots {
            let Some(cell) = self.definitions.before(index, slot) else {
                continue;
            };
            loses &= words::loss(cell) != loss;
            facts
                .sources
                .push((words::register(slot), self.words.cell(slot, cell)));
            match self.definitions.reaching(index, slot) {
                Some(found) if found.is_empty() => facts.inputs.push(words::register(slot)),
                Some(found) => (sources.iter_mut())
                    .for_each(|all| all.extend(found.iter().map(|&it| (it, slot)))),
                None => sources = None,
            }
        }
        facts
            .sources
            .extend(result.and_then(|_| self.words.constant_of(index)));
        Node {
            facts: facts.into(),
            loss,
            loses,
            sources,
        }
    }
}
