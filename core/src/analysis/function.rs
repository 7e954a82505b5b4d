//! Everything that follows from one function's code, each part computed when it is first asked for.

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};
use std::thread::LocalKey;

use twox_hash::XxHash3_128;

use super::liveness::Liveness;
use super::order::Order;
use super::registers::Effect;
use super::{Cfg, Entry, Links, LiveCount, Loops, Peak};
use crate::cubin::{Cubin, Function};
use crate::sass::{ByShape, Code, Shapes, Space};

/// What stops an analysis, and the index of the instruction where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    UnknownEncoding(usize),
    UnknownTarget(usize),
}

/// The part of an [`Analysis`] that borrows nothing, and so can be kept beside its function.
pub struct Results {
    links: Links,
    entry: Entry,
    digest: OnceLock<u128>,
    pub(super) register_cache_key: OnceLock<Option<u128>>,
    shapes: OnceLock<Shapes>,
    cfg: OnceLock<Cfg>,
    loops: OnceLock<Loops>,
    order: OnceLock<Order>,
    live_registers: OnceLock<Result<Vec<LiveCount>, Obstacle>>,
}

impl Results {
    pub fn new(links: Links, entry: Entry) -> Self {
        Self {
            links,
            entry,
            digest: OnceLock::new(),
            register_cache_key: OnceLock::new(),
            shapes: OnceLock::new(),
            cfg: OnceLock::new(),
            loops: OnceLock::new(),
            order: OnceLock::new(),
            live_registers: OnceLock::new(),
        }
    }

    pub fn of(cubin: &Cubin, function: &Function) -> Self {
        Self::new(Links::of(cubin, function), Entry::of(function.is_kernel))
    }
}

impl Links {
    pub fn of(cubin: &Cubin, function: &Function) -> Self {
        let starts = (function.callees.iter()).map(|&symbol| cubin.elf.symbols[symbol].value);
        Self {
            entries: starts.filter_map(|pc| pc.try_into().ok()).collect(),
            indirect_targets: (cubin.attributes(function))
                .flat_map(|record| record.indirect_targets())
                .collect(),
        }
    }
}

pub struct Analysis<'a> {
    pub code: Code<'a>,
    pub(super) results: Arc<Results>,
}

impl<'a> Analysis<'a> {
    /// Goes on from what an earlier analysis of the same code has found.
    pub fn resume(code: Code<'a>, results: Arc<Results>) -> Self {
        Self { code, results }
    }

    /// `None` if there is no decoder for the cubin's architecture.
    pub fn of(cubin: &'a Cubin, function: &Function) -> Option<Self> {
        let code = Code::encoded(cubin.code(function), cubin.header.target.sm)?;
        Some(Self::resume(code, Results::of(cubin, function).into()))
    }

    pub fn entry(&self) -> Entry {
        self.results.entry
    }

    /// The addresses at which the section's symbols start a routine.
    pub fn named_entries(&self) -> &[u32] {
        &self.results.links.entries
    }

    /// Equal for two functions only if all results are. `None` for code that came as text.
    pub fn digest(&self) -> Option<u128> {
        let bytes = self.code.bytes()?;
        let digest = || XxHash3_128::oneshot_with_seed(self.context(self.code.sm()), bytes);
        Some(*self.results.digest.get_or_init(digest))
    }

    /// A hash of what results depend on besides the code.
    pub(super) fn context(&self, target: u32) -> u64 {
        let mut context = DefaultHasher::new();
        (target, &self.results.links, self.results.entry).hash(&mut context);
        context.finish()
    }

    pub fn shapes(&self) -> &Shapes {
        self.results.shapes.get_or_init(|| Shapes::of(&self.code))
    }

    /// For each instruction, what `holds` says of it or of another of its shape.
    pub(super) fn by_shape<T: Copy>(
        &self,
        known: &'static LocalKey<RefCell<ByShape<T>>>,
        holds: impl Fn(usize) -> T,
    ) -> Vec<T> {
        known.with_borrow_mut(|known| {
            let mut known = known.of(self.shapes());
            Vec::from_iter((0..self.code.len()).map(|index| *known.get(index, || holds(index))))
        })
    }

    /// How many accesses choose their address space at run time.
    pub fn generic_accesses(&self) -> usize {
        thread_local!(static KNOWN: RefCell<ByShape<bool>> = RefCell::default());
        let is_generic =
            |index| self.code.opcode(index).and_then(Space::of) == Some(Space::Generic);
        (self
            .by_shape(&KNOWN, is_generic)
            .into_iter()
            .filter(|&it| it))
        .count()
    }

    pub fn cfg(&self) -> Result<&Cfg, Obstacle> {
        let cfg = self.results.cfg.get_or_init(|| {
            let flows = (0..self.code.len()).map(|index| self.code.flow(index));
            Cfg::new(flows, &self.results.links)
        });
        (cfg.unknown_jump()).map_or(Ok(cfg), |at| Err(Obstacle::UnknownTarget(at)))
    }

    /// The graph, and its loops.
    pub fn loops(&self) -> Result<(&Cfg, &Loops), Obstacle> {
        let cfg = self.cfg()?;
        Ok((cfg, self.results.loops.get_or_init(|| Loops::new(cfg))))
    }

    pub(super) fn order(&self) -> Result<&Order, Obstacle> {
        let (cfg, loops) = self.loops()?;
        Ok(self.results.order.get_or_init(|| Order::new(cfg, loops)))
    }

    /// How many loops of its own routine hold the instruction with this index.
    pub fn loop_depth(&self, index: usize) -> Result<u32, Obstacle> {
        let (cfg, loops) = self.loops()?;
        Ok(cfg.block_of(index).map_or(0, |block| loops.depth(block)))
    }

    /// For each instruction.
    pub fn live_registers(&self) -> Result<&[LiveCount], Obstacle> {
        let counts = (self.results.live_registers).get_or_init(|| self.solve(|it| it.counts()));
        counts.as_deref().map_err(|&obstacle| obstacle)
    }

    /// The highest of [`Self::live_registers`], at less cost. `None` if there is no code.
    pub fn peak(&self) -> Result<Option<Peak>, Obstacle> {
        match self.results.live_registers.get() {
            Some(counts) => Ok(Peak::of(counts.as_deref().map_err(|&obstacle| obstacle)?)),
            None => self.solve(|it| it.peak()),
        }
    }

    fn solve<T>(&self, answer: impl FnOnce(&Liveness) -> T) -> Result<T, Obstacle> {
        let cfg = self.cfg()?;
        let (footprint, mut unknown) = (self.code.footprints(), Vec::new());
        let effect = |index| match footprint(index) {
            Some(footprint) => Effect::of_footprint(footprint),
            None => Effect::of(&self.code, index).unwrap_or_else(|| {
                unknown.push(index);
                Effect::NONE
            }),
        };
        // Kept, since the allocator would hand so large a buffer back to the system each time.
        thread_local!(static EFFECTS: Cell<Vec<Effect>> = Cell::default());
        let mut effects = EFFECTS.take();
        effects.clear();
        effects.extend((0..self.code.len()).map(effect));
        if let Some(index) = unknown.into_iter().find(|&index| cfg.is_reachable(index)) {
            return Err(Obstacle::UnknownEncoding(index));
        }
        let answer = answer(&Liveness::new(cfg, &effects, self.results.entry));
        EFFECTS.set(effects);
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::sass::pc_of;

    /// Every step from one instruction to another, as `(function, from, to)`.
    type Steps = BTreeSet<(String, u32, u32)>;

    fn add_block(steps: &mut Steps, name: &str, first: u32, last: u32, next: &[u32]) {
        let within = (first..last).step_by(16).map(|pc| (pc, pc + 16));
        let all = within.chain(next.iter().map(|&to| (last, to)));
        steps.extend(all.map(|(from, to)| (name.to_owned(), from, to)));
    }

    fn ours(cubin: &Cubin) -> Steps {
        let mut steps = Steps::new();
        for function in &cubin.functions {
            let name = cubin.elf.symbol_name(&cubin.elf.symbols[function.symbol]);
            let analysis = Analysis::of(cubin, function).unwrap();
            let cfg = analysis.cfg().unwrap();
            let start = |&block: &usize| pc_of(cfg.blocks()[block].instructions.start);
            for block in cfg.reverse_postorder() {
                let last = pc_of(cfg.blocks()[*block].instructions.end - 1);
                let next: Vec<_> = cfg.successors(*block).iter().map(start).collect();
                add_block(&mut steps, &name, start(block), last, &next);
            }
        }
        steps
    }

    fn recorded(blocks: &str) -> Steps {
        let mut steps = Steps::new();
        for line in blocks.lines() {
            let (name, pcs) = line.split_once(' ').unwrap();
            let owner = name.trim_start_matches('$').split('$').next().unwrap();
            let pcs = pcs
                .split(' ')
                .map(|pc| u32::from_str_radix(pc, 16).unwrap());
            let pcs: Vec<_> = pcs.collect();
            add_block(&mut steps, owner, pcs[0], pcs[1], &pcs[2..]);
        }
        steps
    }

    #[test]
    fn graphs_equal_those_of_nvdisasm() {
        for name in ["sm_75_rdc", "sm_90", "sm_120"] {
            let read = |kind| std::fs::read(format!("../fixtures/flow/{name}.{kind}")).unwrap();
            let ours = ours(&Cubin::parse(read("cubin").into()).unwrap());
            let theirs = recorded(str::from_utf8(&read("blocks")).unwrap());
            let differing: Vec<_> = ours.symmetric_difference(&theirs).collect();
            assert!(differing.is_empty(), "{name}: {differing:x?}");
            assert!(ours.len() > 300, "{name}");
        }
    }
}
