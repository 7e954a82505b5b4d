//! The loop nest of a control-flow graph, irreducible loops included.
//!
//! A loop is a largest set of blocks that can all reach each other. Its header is the block that a
//! depth-first search meets first, and its inner loops are the loops of what remains without the header.
//! This is Havlak's nest, found in near-linear time as Ramalingam describes.

use super::Cfg;
use super::graph::{Edges, Visit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block at which the loop is entered.
    pub header: usize,
    /// The enclosing loop, which comes earlier in the list.
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether the loop can also be entered at a block other than its header.
    pub irreducible: bool,
    /// One past the last loop that is nested in this one.
    nested_end: usize,
}

#[derive(Debug, Default)]
pub struct Loops {
    loops: Vec<Loop>,
    /// By block. Empty if there is no loop.
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let jumps_back = |&block: &usize| {
            let visits = cfg
                .successors(block)
                .iter()
                .map(|&to| cfg.visit(to).zip(cfg.visit(block)));
            visits.flatten().any(|(to, from)| to.covers(from.first))
        };
        if cfg.reverse_postorder().iter().any(jumps_back) {
            Self::number(Nest::new(cfg).nodes)
        } else {
            Self::default()
        }
    }

    /// Every loop, each directly followed by those nested in it; siblings are in address order.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// The innermost loop that holds this block.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        self.innermost.get(block).copied().flatten()
    }

    /// How many loops of its own routine hold this block.
    pub fn depth(&self, block: usize) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// Whether the block is in loop `id` or in one nested in it.
    pub fn contains(&self, id: usize, block: usize) -> bool {
        self.innermost(block)
            .is_some_and(|inner| (id..self.loops[id].nested_end).contains(&inner))
    }

    /// For each loop, the sum of `value` over its blocks, those of nested loops included.
    pub fn totals(&self, value: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut totals = vec![0; self.loops.len()];
        for (block, id) in self.innermost.iter().enumerate() {
            if let Some(id) = *id {
                totals[id] += value(block);
            }
        }
        for (id, inner) in self.loops.iter().enumerate().rev() {
            if let Some(parent) = inner.parent {
                totals[parent] += totals[id];
            }
        }
        totals
    }

    fn number(nodes: Vec<Node>) -> Self {
        let top = nodes.len();
        let headers = (0..top).filter(|&block| nodes[block].is_header);
        let children = Edges::new(
            top + 1,
            headers.map(|block| (nodes[block].enclosing.unwrap_or(top), block)),
        );
        let (mut loops, mut innermost) = (Vec::<Loop>::new(), vec![None::<usize>; top]);
        let mut pending: Vec<usize> = children.from(top).iter().rev().copied().collect();
        while let Some(header) = pending.pop() {
            let parent = nodes[header].enclosing.and_then(|outer| innermost[outer]);
            let depth = parent.map_or(1, |parent| loops[parent].depth + 1);
            innermost[header] = Some(loops.len());
            loops.push(Loop {
                header,
                parent,
                depth,
                irreducible: nodes[header].irreducible,
                nested_end: loops.len() + 1,
            });
            pending.extend(children.from(header).iter().rev());
        }
        for id in (0..loops.len()).rev() {
            if let Some(parent) = loops[id].parent {
                loops[parent].nested_end = loops[parent].nested_end.max(loops[id].nested_end);
            }
        }
        for (block, node) in nodes.iter().enumerate().filter(|(_, node)| !node.is_header) {
            innermost[block] = node.enclosing.and_then(|header| innermost[header]);
        }
        Self { loops, innermost }
    }
}

#[derive(Clone)]
struct Node {
    is_header: bool,
    irreducible: bool,
    /// The header of the innermost loop that holds this block, not counting the loop that it heads.
    enclosing: Option<usize>,
    /// A step towards the header of the outermost loop found so far that holds this block.
    merged_into: usize,
    /// The lowest and highest preorder place of a block that leads here, or into the loop headed here.
    entered_from: (usize, usize),
    /// The first of this block's usable incoming edges in `Nest::incoming`.
    incoming: Option<usize>,
}

/// Finds loops from the inside out, collapsing each into its header.
struct Nest<'a> {
    cfg: &'a Cfg,
    nodes: Vec<Node>,
    /// Linked lists of `(source, next)`.
    incoming: Vec<(usize, Option<usize>)>,
}

impl<'a> Nest<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let node = |block| {
            let places = cfg
                .predecessors(block)
                .iter()
                .filter_map(|&from| cfg.visit(from));
            let entered_from = places.fold((usize::MAX, 0), |span, from| {
                widen(span, (from.first, from.first))
            });
            Node {
                is_header: false,
                irreducible: false,
                enclosing: None,
                merged_into: block,
                entered_from,
                incoming: None,
            }
        };
        let mut nest = Self {
            cfg,
            nodes: (0..cfg.blocks().len()).map(node).collect(),
            incoming: Vec::with_capacity(2 * cfg.blocks().len()),
        };
        let (mut edges, mut pending) = (cross_edges(cfg), Vec::new());
        for &block in cfg.preorder().iter().rev() {
            let Some(visit) = cfg.visit(block) else {
                continue;
            };
            // An edge can lie in a loop only if the header is an ancestor of both its ends.
            let is_below = |it: Visit| it.first != visit.first && visit.covers(it.first);
            for &to in cfg.successors(block) {
                if cfg.visit(to).is_some_and(is_below) {
                    nest.admit(block, to);
                }
            }
            while let Some((_, from, to)) = edges.pop_if(|edge| edge.0 == visit.first) {
                nest.admit(from, to);
            }
            nest.collapse(block, visit, &mut pending);
        }
        nest
    }

    fn admit(&mut self, from: usize, to: usize) {
        let to = self.find(to);
        let next = self.nodes[to].incoming.replace(self.incoming.len());
        self.incoming.push((from, next));
    }

    /// Walks back from the edges that return to `header`, and merges all it meets into that block.
    fn collapse(&mut self, header: usize, visit: Visit, pending: &mut Vec<usize>) {
        let is_below = |from: &&usize| {
            self.cfg
                .visit(**from)
                .is_some_and(|from| visit.covers(from.first))
        };
        pending.extend(self.cfg.predecessors(header).iter().filter(is_below));
        self.nodes[header].is_header = !pending.is_empty();
        while let Some(block) = pending.pop() {
            let member = self.find(block);
            if member == header {
                continue;
            }
            let node = &mut self.nodes[member];
            (node.enclosing, node.merged_into) = (Some(header), header);
            let (span, mut edge) = (node.entered_from, node.incoming);
            while let Some((from, next)) = edge.map(|edge| self.incoming[edge]) {
                pending.push(from);
                edge = next;
            }
            let header = &mut self.nodes[header];
            header.irreducible |= !(visit.covers(span.0) && visit.covers(span.1));
            header.entered_from = widen(header.entered_from, span);
        }
    }

    fn find(&mut self, mut block: usize) -> usize {
        while self.nodes[block].merged_into != block {
            let further = self.nodes[self.nodes[block].merged_into].merged_into;
            self.nodes[block].merged_into = further;
            block = further;
        }
        block
    }
}

fn widen(span: (usize, usize), other: (usize, usize)) -> (usize, usize) {
    (span.0.min(other.0), span.1.max(other.1))
}

/// Each edge that leads to neither an ancestor nor a descendant, as `(preorder place of the ends' nearest common
/// ancestor, from, to)`, sorted.
fn cross_edges(cfg: &Cfg) -> Vec<(usize, usize, usize)> {
    let mut edges = Vec::new();
    let mut ancestors = Vec::<Visit>::with_capacity(cfg.blocks().len());
    for &from in cfg.preorder() {
        let Some(visit) = cfg.visit(from) else {
            continue;
        };
        while ancestors
            .pop_if(|ancestor| !ancestor.covers(visit.first))
            .is_some()
        {}
        ancestors.push(visit);
        for &to in cfg.successors(from) {
            let Some(target) = cfg.visit(to).filter(|target| target.last < visit.first) else {
                continue;
            };
            let shared = ancestors.partition_point(|ancestor| ancestor.first <= target.first);
            edges.extend(
                ancestors[..shared]
                    .last()
                    .map(|common| (common.first, from, to)),
            );
        }
    }
    edges.sort_unstable_by_key(|edge| edge.0);
    edges
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::testing::cfg_of;
    use super::*;

    /// `(first instruction, parent, depth, irreducible, instructions)` of each loop.
    fn nest(code: &str) -> Vec<(usize, Option<usize>, u32, bool, usize)> {
        let cfg = cfg_of(code);
        let loops = Loops::new(&cfg);
        let sizes = loops.totals(|block| cfg.blocks()[block].instructions.len());
        let describe = |(l, size): (&Loop, usize)| {
            (
                cfg.blocks()[l.header].instructions.start,
                l.parent,
                l.depth,
                l.irreducible,
                size,
            )
        };
        loops.all().iter().zip(sizes).map(describe).collect()
    }

    #[test]
    fn loops_nest_and_siblings_are_in_address_order() {
        let found = nest("nop; nop; ?jump 2; nop; ?jump 3; ?jump 1; ?jump 6; exit");
        assert_eq!(
            found,
            [
                (1, None, 1, false, 5),
                (2, Some(0), 2, false, 1),
                (3, Some(0), 2, false, 2),
                (6, None, 1, false, 1)
            ]
        );
    }

    #[test]
    fn padding_and_out_of_line_code_make_no_loop() {
        assert_eq!(nest("?jump 2; exit; nop; jump 1; jump 4; nop"), []);
    }

    #[test]
    fn a_loop_with_two_entries_is_irreducible() {
        assert_eq!(
            nest("?jump 2; nop; nop; ?jump 1; exit"),
            [(1, None, 1, true, 3)]
        );
    }

    #[test]
    fn a_very_deep_nest_needs_no_stack() {
        let depth = 100_000;
        let closers: String = (0..depth)
            .rev()
            .map(|header| format!("?jump {header};"))
            .collect();
        let found = nest(&format!("{}{closers}exit", "nop;".repeat(depth)));
        assert_eq!(
            found.last(),
            Some(&(depth - 1, Some(depth - 2), depth as u32, false, 2))
        );
    }

    /// The definition itself: peel the header off each strongly connected set.
    fn by_definition(
        cfg: &Cfg,
        within: &BTreeSet<usize>,
        found: &mut BTreeSet<(usize, bool, BTreeSet<usize>)>,
    ) {
        let reach = |from: usize| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
            while let Some(block) = pending.pop() {
                pending.extend(
                    cfg.successors(block)
                        .iter()
                        .filter(|&&to| within.contains(&to) && seen.insert(to)),
                );
            }
            seen
        };
        for &header in within {
            let mut body: BTreeSet<_> = reach(header)
                .into_iter()
                .filter(|&block| reach(block).contains(&header))
                .collect();
            if cfg.preorder().iter().find(|block| body.contains(block)) == Some(&header) {
                let is_side_door = |&block: &usize| {
                    block != header
                        && cfg
                            .predecessors(block)
                            .iter()
                            .any(|from| !body.contains(from))
                };
                found.insert((header, body.iter().any(is_side_door), body.clone()));
                body.remove(&header);
                by_definition(cfg, &body, found);
            }
        }
    }

    #[test]
    fn random_graphs_match_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let length = random.usize(1..14);
            let mut jump = |_| {
                format!(
                    "{}jump {};",
                    ["?", "?", "?", ""][random.usize(..4)],
                    random.usize(..=length)
                )
            };
            let code = (0..length).map(&mut jump).collect::<String>() + "exit";
            let (cfg, mut expected) = (cfg_of(&code), BTreeSet::new());
            by_definition(
                &cfg,
                &cfg.preorder().iter().copied().collect(),
                &mut expected,
            );
            let loops = Loops::new(&cfg);
            let body = |id| {
                (0..cfg.blocks().len())
                    .filter(|&block| loops.contains(id, block))
                    .collect()
            };
            let found: BTreeSet<_> = loops
                .all()
                .iter()
                .enumerate()
                .map(|(id, l)| (l.header, l.irreducible, body(id)))
                .collect();
            assert_eq!(found, expected, "{code}");
        }
    }
}
