//! A kernel made ready to run under one launch, and the words for what stops it.

use super::constants::Constants;
use super::needs::{Need, Needs};
use super::op::{Action, Input, Op, Place, Refusal};
use super::segments::{self, Segment};
use super::special::Special;
use super::value::Origin;
use crate::analysis::{Analysis, Obstacle};
use crate::arch::Dim3;
use crate::cubin::{Cubin, Function};
use crate::estimate::{Cause, Launch, Mend, Unknown};
use crate::names::is_builtin;
use crate::sass::{index_of, pc_of};

pub struct Program {
    pub ops: Vec<Op>,
    pub needs: Vec<Need>,
    pub mends: Vec<Option<Mend>>,
    pub segments: Vec<Segment>,
    /// By instruction.
    pub segment_of: Vec<usize>,
    pub loops: usize,
    pub constants: Constants,
    pub block: Dim3,
    pub cluster: Dim3,
    /// The parameters that have no value and may decide an address or a branch, by offset.
    missing: Vec<u32>,
}

impl Program {
    pub fn new(
        (cubin, function): (&Cubin, &Function),
        analysis: &Analysis,
        launch: &Launch,
    ) -> Result<Self, Unknown> {
        let code = &analysis.code;
        let ops = Vec::from_iter((0..code.unpadded_len()).map(|index| Op::new(code, index)));
        let mut constants = Constants::new((cubin, function), &ops, launch)?;
        let (cfg, loops) = analysis.loops().map_err(|obstacle| {
            let (Obstacle::UnknownEncoding(index) | Obstacle::UnknownTarget(index)) = obstacle;
            Cause::Unmodelled.at(index, "the targets of the branch at {pc} are not recorded")
        })?;
        if ops.is_empty() {
            return Err(Cause::Unmodelled.because("the kernel has no code"));
        }
        let (mut segments, segment_of) = segments::of(cfg, loops, &ops);
        let callees = function.callees.iter().map(|&it| &cubin.elf.symbols[it]);
        let builtins = callees.filter(|it| is_builtin(&cubin.elf.symbol_name(it)));
        let builtins =
            Vec::from_iter(builtins.filter_map(|it| cfg.block_of(index_of(it.value as u32))));
        (segments.iter_mut()).for_each(|it| it.is_builtin = builtins.contains(&it.routine));
        let needs = Needs::new(&ops, &segments);
        let mends = Vec::from_iter((0..ops.len()).map(|index| launch.mends.get(&index).copied()));
        let is_access = |index: &usize| matches!(ops[*index].action, Action::Access(_));
        let is_requested = |index: &usize| is_access(index) && mends[*index] != Some(Mend::Removed);
        for (segment, live) in segments.iter_mut().zip(&needs.live) {
            let is_needed = |index: &usize| {
                is_access(index) || needs.of_op[*index] != Need::NONE && !ops[*index].transfers()
            };
            segment.accesses = segment.instructions.clone().filter(is_requested).count();
            segment.needed = segment
                .instructions
                .clone()
                .filter(is_needed)
                .map(|it| it as u32)
                .collect();
            if let Some(header) = &mut segment.header {
                header.live = (0..)
                    .zip(live.iter().copied())
                    .filter(|it| it.1 != Need::NONE)
                    .collect();
            }
        }
        let pointers = needs
            .constants
            .iter()
            .filter(|it| it.1.has(Need::POINTER) && it.0 % 8 == 4);
        constants.pointers = pointers.map(|it| it.0).collect();
        let integers = needs.constants.iter().filter(|it| !it.2);
        let mut missing = Vec::from_iter(integers.filter_map(|it| constants.missing(it.0)));
        missing.sort_unstable();
        missing.dedup();
        Ok(Self {
            ops,
            needs: needs.of_op,
            mends,
            segments,
            segment_of,
            loops: loops.all().len(),
            constants,
            block: launch.block,
            cluster: launch.cluster,
            missing,
        })
    }

    /// Whether blocks can take different paths.
    pub fn branches_by_block(&self) -> bool {
        let is_place = |it: &Input| {
            matches!(
                it.place,
                Place::Special(Special::Block(_) | Special::RankInCluster)
            )
        };
        (self.ops.iter().zip(&self.needs))
            .any(|(op, need)| need.has(Need::PATH) && op.inputs.iter().any(is_place))
    }

    /// Says that `what`, which names the instruction with this index as `{pc}`, depends on a stand-in.
    pub fn explain(&self, index: usize, what: &str, origin: Origin) -> Unknown {
        let named = |index: u32| {
            format!(
                "{} at {:#x}",
                self.ops[index as usize].opcode,
                pc_of(index as usize)
            )
        };
        let (cause, source) = match origin {
            Origin::Argument(offset) => (Cause::Argument, self.ask_for(offset)),
            Origin::Unmodelled(source) => (
                Cause::Unmodelled,
                format!("{}, whose result is not modelled", named(source)),
            ),
            Origin::Data(source) => (Cause::Data, format!("the data of {}", named(source))),
            Origin::Usual(source) => (Cause::Data, format!("data that {} tests", named(source))),
            Origin::Known => (Cause::Data, "data".into()),
        };
        cause.at(index, &format!("{what} depends on {source}"))
    }

    fn ask_for(&self, offset: u32) -> String {
        const LISTED: usize = 8;
        let Some(flag) = self.constants.flag_for(offset) else {
            return "a parameter that the cubin does not describe".into();
        };
        let mut others = Vec::from_iter(
            self.missing
                .iter()
                .filter_map(|&it| self.constants.flag_for(it)),
        );
        others.retain(|other| *other != flag);
        others.dedup();
        match (others.len(), others[..others.len().min(LISTED)].join(" ")) {
            (0, _) => format!("an argument; give {flag}"),
            (..=LISTED, others) => format!("an argument; give {flag}, and probably {others}"),
            (_, others) => format!("an argument; give {flag}, and probably {others} and more"),
        }
    }

    pub fn refuse(&self, index: usize, refusal: Refusal) -> Unknown {
        // A kernel that uses TMA waits on an mbarrier first, but the copy is the deeper reason.
        let is_tma = |op: &Op| matches!(op.action, Action::Refuse(Refusal::Descriptor));
        let tma = self
            .ops
            .iter()
            .position(is_tma)
            .filter(|_| refusal == Refusal::Unmodelled);
        match (refusal, tma, self.ops[index].opcode) {
            (Refusal::Descriptor, ..) | (_, Some(_), _) => {
                Cause::Descriptor.at(tma.unwrap_or(index), "what the copy at {pc} moves depends on a TMA descriptor")
            }
            (Refusal::Call, ..) => Cause::Unmodelled.at(
                index,
                "the call at {pc} leaves the kernel's section, as for printf, a failed assert or -rdc code",
            ),
            (Refusal::Trap, ..) => Cause::Launch.at(index, "this launch reaches the trap at {pc}"),
            (Refusal::Unmodelled, _, opcode) => Cause::Unmodelled.at(index, &format!("{opcode} at {{pc}} is not modelled")),
        }
    }
}
