//! The control-flow graph of one code section: a function and the subroutines placed after it.
//!
//! Instructions are named by their index (`pc / 16`), blocks by their place in address order.
//! A call leads to the next instruction, not to its callee, so each routine is a graph of its own.

use std::ops::Range;

use super::graph::{Edges, Pending, Search, Visit};
use crate::sass::{Flow, Transfer, Word};

/// What a cubin records about a section's control flow, beside the code. All values are byte offsets.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Links {
    /// Where the section's function symbols start. Offset 0 is implied.
    pub entries: Vec<u32>,
    /// One `(branch, target)` pair for each target of each indirect branch.
    pub indirect_targets: Vec<(u32, u32)>,
}

/// A run of instructions that is entered only at its first and left only at its last.
#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Range<usize>,
    /// The flow of the last instruction. A `CALL` that serves as a jump is a jump here.
    pub flow: Flow,
    /// The entry block of the routine that the last instruction calls, if it is in this section.
    pub callee: Option<usize>,
}

#[derive(Debug)]
pub struct Cfg {
    blocks: Vec<Block>,
    /// By instruction.
    holders: Vec<u32>,
    entries: Vec<usize>,
    successors: Edges,
    predecessors: Edges,
    search: Search,
    unknown_jump: Option<usize>,
}

impl Cfg {
    /// Builds the graph from the flow of every instruction, in order.
    pub fn new(flows: impl IntoIterator<Item = Flow>, links: &Links) -> Self {
        let mut layout = Layout::new(flows, links);
        let entries = layout.resolve_calls(links);
        let (edges, dead_ends) = layout.edges(&entries);
        let blocks = layout.blocks;
        let successors = Edges::new(blocks.len(), edges.iter().copied());
        let search = Search::new(&successors, entries.iter().copied());
        let reachable = |block: usize| search.visits[block].is_some();
        let reversed = edges
            .iter()
            .filter(|edge| reachable(edge.0))
            .map(|&(from, to)| (to, from));
        Self {
            predecessors: Edges::new(blocks.len(), reversed),
            unknown_jump: (dead_ends.into_iter().find(|&block| reachable(block)))
                .map(|block| blocks[block].instructions.end - 1),
            blocks,
            holders: layout.holders,
            entries,
            successors,
            search,
        }
    }

    /// Every block in address order, the unreachable ones (padding) included.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The first block of each routine, in address order.
    pub fn entries(&self) -> &[usize] {
        &self.entries
    }

    /// Where one of [`Self::entries`] stands among them.
    pub fn place_of_entry(&self, entry: usize) -> usize {
        self.entries.partition_point(|&other| other < entry)
    }

    /// The blocks that can follow: the next one first, if control can fall into it, then jump targets.
    pub fn successors(&self, block: usize) -> &[usize] {
        self.successors.from(block)
    }

    /// The reachable blocks that lead to this one.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        self.predecessors.from(block)
    }

    /// The reachable blocks, routine by routine, each before its successors except along a loop's back edge.
    pub fn reverse_postorder(&self) -> &[usize] {
        &self.search.reverse_postorder
    }

    /// The entry block of the routine that holds this block; `None` if the block is unreachable.
    pub fn routine(&self, block: usize) -> Option<usize> {
        self.visit(block).map(|visit| visit.root)
    }

    #[inline]
    pub fn block_of(&self, instruction: usize) -> Option<usize> {
        self.holders.get(instruction).map(|&block| block as usize)
    }

    pub fn is_reachable(&self, instruction: usize) -> bool {
        (self.block_of(instruction)).is_some_and(|block| self.routine(block).is_some())
    }

    /// The first reachable jump to an unknown place. With one, loops and liveness cannot be trusted.
    pub fn unknown_jump(&self) -> Option<usize> {
        self.unknown_jump
    }

    pub(super) fn preorder(&self) -> &[usize] {
        &self.search.preorder
    }

    pub(super) fn visit(&self, block: usize) -> Option<Visit> {
        self.search.visits[block]
    }
}

fn instruction_at(pc: u32) -> Option<usize> {
    let pc = pc as usize;
    pc.is_multiple_of(Word::SIZE).then_some(pc / Word::SIZE)
}

/// The blocks of a section, before they are joined.
struct Layout {
    blocks: Vec<Block>,
    /// By instruction, its block.
    holders: Vec<u32>,
    /// `(instruction, target)` pairs, sorted.
    indirect_targets: Vec<(usize, u32)>,
}

impl Layout {
    fn new(flows: impl IntoIterator<Item = Flow>, links: &Links) -> Self {
        let (mut count, mut transfers) = (0, Vec::new());
        for flow in flows {
            if flow.transfer != Transfer::Next {
                transfers.push((count, flow));
            }
            count += 1;
        }
        let mut indirect_targets: Vec<_> = (links.indirect_targets.iter())
            .filter_map(|&(branch, target)| Some((instruction_at(branch)?, target)))
            .collect();
        indirect_targets.sort_unstable();
        indirect_targets.dedup();

        let direct = transfers
            .iter()
            .filter_map(|(_, flow)| match flow.transfer {
                Transfer::Jump(target) | Transfer::Call(target) => Some(target),
                _ => None,
            });
        let labels = direct
            .chain(links.entries.iter().copied())
            .chain(indirect_targets.iter().map(|pair| pair.1));
        let mut ends = Pending::new(count + 1);
        let after_transfers = transfers.iter().map(|(at, _)| at + 1);
        (labels
            .filter_map(instruction_at)
            .chain(after_transfers)
            .chain([count]))
        .filter(|end| (1..=count).contains(end))
        .for_each(|end| ends.add(end));

        let mut blocks = Vec::with_capacity(2 * transfers.len() + 1);
        let mut holders = Vec::with_capacity(count);
        let (mut start, mut transfers) = (0, transfers.into_iter().peekable());
        while let Some(end) = ends.take_first() {
            let flow = transfers
                .next_if(|(at, _)| at + 1 == end)
                .map_or_else(Flow::default, |last| last.1);
            holders.resize(end, blocks.len() as u32);
            blocks.push(Block {
                instructions: start..end,
                flow,
                callee: None,
            });
            start = end;
        }
        Self {
            blocks,
            holders,
            indirect_targets,
        }
    }

    fn block_at(&self, pc: u32) -> Option<usize> {
        self.holders
            .get(instruction_at(pc)?)
            .map(|&block| block as usize)
    }

    /// Links each call to its callee, or turns it into a jump, and returns the routines' entry blocks.
    ///
    /// Some compilers leave a long loop by a guarded `CALL` over the backward branch, and others give
    /// a subroutine no symbol. So a target without a symbol is a routine only if it leads to a `RET`.
    fn resolve_calls(&mut self, links: &Links) -> Vec<usize> {
        let mut entries: Vec<_> = [0]
            .iter()
            .chain(&links.entries)
            .filter_map(|&pc| self.block_at(pc))
            .collect();
        entries.sort_unstable();
        let (named, mut returning) = (entries.len(), None);
        for block in 0..self.blocks.len() {
            let Flow {
                transfer: Transfer::Call(pc),
                conditional,
            } = self.blocks[block].flow
            else {
                continue;
            };
            let Some(target) = self.block_at(pc) else {
                self.blocks[block].flow.transfer = Transfer::OpaqueCall;
                continue;
            };
            let leaves_loop = conditional
                && self.blocks[target].instructions.start
                    == self.blocks[block].instructions.end + 1;
            let is_routine = entries[..named].binary_search(&target).is_ok()
                || !leaves_loop
                    && returning
                        .get_or_insert_with(|| self.search_from_returns())
                        .visits[target]
                        .is_some();
            if is_routine {
                self.blocks[block].callee = Some(target);
                entries.push(target);
            } else {
                self.blocks[block].flow.transfer = Transfer::Jump(pc);
            }
        }
        entries.sort_unstable();
        entries.dedup();
        entries
    }

    /// Visits the blocks from which a `RET` can be reached, if every call might also be a jump.
    fn search_from_returns(&self) -> Search {
        let (mut edges, _) = self.edges(&[]);
        let mut returns = Vec::new();
        for (from, block) in self.blocks.iter().enumerate() {
            match block.flow.transfer {
                Transfer::Call(pc) if block.flow.conditional => {
                    edges.extend(self.block_at(pc).map(|to| (from, to)))
                }
                Transfer::Return => returns.push(from),
                _ => {}
            }
        }
        Search::new(
            &Edges::new(
                self.blocks.len(),
                edges.iter().map(|&(from, to)| (to, from)),
            ),
            returns,
        )
    }

    /// The `(from, to)` edges, and the blocks that jump to an unknown place.
    fn edges(&self, entries: &[usize]) -> (Vec<(usize, usize)>, Vec<usize>) {
        let (mut edges, mut dead_ends) = (Vec::with_capacity(2 * self.blocks.len()), Vec::new());
        for (from, block) in self.blocks.iter().enumerate() {
            let Flow {
                transfer,
                conditional,
            } = block.flow;
            let goes_on = conditional
                || matches!(
                    transfer,
                    Transfer::Next | Transfer::Call(_) | Transfer::OpaqueCall
                );
            // A routine that ends in a call that never returns does not run into the next routine.
            let next = Some(from + 1).filter(|next| {
                goes_on && *next < self.blocks.len() && entries.binary_search(next).is_err()
            });
            edges.extend(next.map(|next| (from, next)));
            let mut jump = |pc: Option<u32>| match pc.and_then(|pc| self.block_at(pc)) {
                Some(to) if Some(to) == next => {}
                Some(to) => edges.push((from, to)),
                None => dead_ends.push(from),
            };
            match transfer {
                Transfer::Jump(pc) => jump(Some(pc)),
                Transfer::IndirectJump => match self.targets_of(block.instructions.end - 1) {
                    [] => jump(None),
                    targets => targets.iter().for_each(|&(_, pc)| jump(Some(pc))),
                },
                _ => {}
            }
        }
        (edges, dead_ends)
    }

    fn targets_of(&self, branch: usize) -> &[(usize, u32)] {
        let rest = &self.indirect_targets[self
            .indirect_targets
            .partition_point(|pair| pair.0 < branch)..];
        &rest[..rest.partition_point(|pair| pair.0 == branch)]
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{cfg_of, flows};
    use super::*;

    fn edges(cfg: &Cfg) -> Vec<(usize, Vec<usize>)> {
        let start = |block: usize| cfg.blocks()[block].instructions.start;
        let reachable = (0..cfg.blocks().len()).filter(|&block| cfg.routine(block).is_some());
        reachable
            .map(|block| {
                (
                    start(block),
                    cfg.successors(block).iter().map(|&to| start(to)).collect(),
                )
            })
            .collect()
    }

    #[test]
    fn a_conditional_branch_falls_through_and_padding_is_unreachable() {
        let cfg = cfg_of("nop; ?jump 3; nop; exit; jump 4; nop");
        assert_eq!(edges(&cfg), [(0, vec![2, 3]), (2, vec![3]), (3, vec![])]);
        assert_eq!(cfg.reverse_postorder(), [0, 1, 2]);
        assert_eq!(cfg.predecessors(2), [0, 1]);
        assert_eq!(
            (cfg.block_of(1), cfg.block_of(5), cfg.block_of(6)),
            (Some(0), Some(4), None)
        );
    }

    #[test]
    fn a_call_is_a_jump_unless_its_target_returns() {
        let cfg = cfg_of("call 4; ?call 3; jump 0; exit; nop; ret");
        assert_eq!(
            edges(&cfg),
            [
                (0, vec![1]),
                (1, vec![2, 3]),
                (2, vec![0]),
                (3, vec![]),
                (4, vec![])
            ]
        );
        assert_eq!(
            (cfg.blocks()[0].callee, cfg.blocks()[1].callee),
            (Some(4), None)
        );
        assert_eq!(cfg.entries(), [0, 4]);
    }

    #[test]
    fn a_call_over_a_backward_branch_is_a_jump_even_in_a_subroutine() {
        let cfg = cfg_of("call 2; exit; ?call 4; jump 2; ret");
        assert_eq!(
            edges(&cfg),
            [
                (0, vec![1]),
                (1, vec![]),
                (2, vec![3, 4]),
                (3, vec![2]),
                (4, vec![])
            ]
        );
    }

    #[test]
    fn a_call_that_never_returns_does_not_fall_into_its_callee() {
        let cfg = Cfg::new(
            flows("call 1; trap"),
            &Links {
                entries: vec![16],
                ..Links::default()
            },
        );
        assert_eq!(edges(&cfg), [(0, vec![]), (1, vec![])]);
    }

    #[test]
    fn an_indirect_branch_needs_its_targets() {
        let code = "switch; exit; exit";
        let cfg = Cfg::new(
            flows(code),
            &Links {
                indirect_targets: vec![(0, 32), (0, 16), (0, 32)],
                ..Links::default()
            },
        );
        assert_eq!(edges(&cfg), [(0, vec![1, 2]), (1, vec![]), (2, vec![])]);
        assert_eq!(cfg.unknown_jump(), None);
        assert_eq!(cfg_of(code).unknown_jump(), Some(0));
    }

    #[test]
    fn targets_outside_the_section_are_survived() {
        assert_eq!(cfg_of("jump 9").unknown_jump(), Some(0));
        assert_eq!(cfg_of("exit; jump 9").unknown_jump(), None);
        assert_eq!(
            cfg_of("call 9; exit").blocks()[0].flow.transfer,
            Transfer::OpaqueCall
        );
        let links = Links {
            entries: vec![7, u32::MAX - 15],
            indirect_targets: vec![(0, 8)],
        };
        assert_eq!(
            Cfg::new(flows("switch; exit"), &links).unknown_jump(),
            Some(0)
        );
        assert!(Cfg::new([], &links).blocks().is_empty());
    }
}
