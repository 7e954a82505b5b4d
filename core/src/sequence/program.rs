//! A pattern as steps for the search to follow.

use std::sync::Arc;

use super::syntax::{Alternatives, Count, InstructionPattern, Node, Slot};

const MOST_STEPS: usize = 10_000;

/// Each goes on to the one after it, unless it says otherwise.
#[derive(Clone)]
pub enum Step {
    Instruction(Arc<InstructionPattern>),
    Not(Alternatives),
    Gap(Count, Alternatives),
    /// If the next step leads to no match, this one is tried.
    OrElse(usize),
    Jump(usize),
    /// Adds `one` to the counter of a part of `&`, unless that is `full`.
    Tally {
        one: u64,
        bits: u64,
        full: u64,
    },
    /// Once all these counters are `full`, clears them and goes to `exit`.
    LeaveIfFull {
        bits: u64,
        full: u64,
        exit: usize,
    },
    Accept,
}

pub struct Program {
    pub steps: Vec<Step>,
    pub slots: Vec<Slot>,
    /// For each step, a bit for each slot that some way on from it names.
    pub wanted: Vec<u16>,
    /// Likewise for those whose present value every way on needs.
    pub needed: Vec<u16>,
}

impl Program {
    pub fn of(root: &Node, slots: Vec<Slot>) -> Result<Self, String> {
        let mut program = Self {
            steps: Vec::new(),
            slots,
            wanted: Vec::new(),
            needed: Vec::new(),
        };
        program.add(root, 0)?;
        program.steps.push(Step::Accept);
        program.find_uses();
        Ok(program)
    }

    /// The counters of the `&`s around it take the bits below `shift`.
    fn add(&mut self, node: &Node, shift: u32) -> Result<(), String> {
        if self.steps.len() > MOST_STEPS {
            return Err(format!(
                "with its counts written out, it has more than {MOST_STEPS} parts; count the matches in SQL"
            ));
        }
        match node {
            Node::Instruction(one) => self.steps.push(Step::Instruction(one.clone())),
            Node::Not(any) => self.steps.push(Step::Not(any.clone())),
            Node::Gap(count, without) => self.steps.push(Step::Gap(*count, without.clone())),
            Node::Sequence(parts) => parts.iter().try_for_each(|it| self.add(it, shift))?,
            Node::Choice(parts) => self.add_choice(parts, |program, it| program.add(it, shift))?,
            Node::AnyOrder(members) => self.add_any_order(members, shift)?,
            Node::Repeat(body, Count { least, most }) => {
                (0..*least).try_for_each(|_| self.add(body, shift))?;
                let mut exits = Vec::new();
                for _ in *least..most.unwrap_or(least + 1) {
                    exits.push(self.reserve());
                    self.add(body, shift)?;
                }
                self.steps
                    .extend(most.is_none().then(|| Step::Jump(exits[0])));
                self.point_here(exits, Step::OrElse);
            }
        }
        Ok(())
    }

    fn add_choice<T>(
        &mut self,
        parts: &[T],
        add: impl Fn(&mut Self, &T) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut ends = Vec::new();
        for (nth, part) in parts.iter().enumerate() {
            let fork = (nth + 1 < parts.len()).then(|| self.reserve());
            add(self, part)?;
            ends.push(self.reserve());
            self.point_here(fork, Step::OrElse);
        }
        self.point_here(ends, Step::Jump);
        Ok(())
    }

    /// A loop that takes any member whose counter is not yet full, and then a gap.
    fn add_any_order(&mut self, members: &[(Node, usize)], mut shift: u32) -> Result<(), String> {
        let (mut tallied, mut all_bits, mut all_full) = (Vec::new(), 0, 0);
        for (node, count) in members {
            let width = count.ilog2() + 1;
            if shift + width >= u64::BITS {
                return Err("`&` joins too many parts; match them in several patterns".into());
            }
            let (one, full) = (1 << shift, (*count as u64) << shift);
            let bits = ((1 << width) - 1) << shift;
            (all_bits, all_full, shift) = (all_bits | bits, all_full | full, shift + width);
            tallied.push((node, Step::Tally { one, bits, full }));
        }
        let start = self.steps.len();
        self.add_choice(&tallied, |program, (node, tally)| {
            program.steps.push(tally.clone());
            program.add(node, shift)
        })?;
        let (bits, full, exit) = (all_bits, all_full, self.steps.len() + 3);
        self.steps.extend([
            Step::LeaveIfFull { bits, full, exit },
            Step::Gap(Count::ANY, Vec::new()),
            Step::Jump(start),
        ]);
        Ok(())
    }

    fn reserve(&mut self) -> usize {
        self.steps.push(Step::Accept);
        self.steps.len() - 1
    }

    fn point_here(&mut self, reserved: impl IntoIterator<Item = usize>, step: fn(usize) -> Step) {
        for at in reserved {
            self.steps[at] = step(self.steps.len());
        }
    }

    /// Liveness, for the slots.
    fn find_uses(&mut self) {
        let count = self.steps.len();
        let (mut wanted, mut needed) = (vec![0; count], vec![u16::MAX; count]);
        needed[count - 1] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for at in (0..count - 1).rev() {
                let (a, b) = match self.steps[at] {
                    Step::Jump(to) => (to, to),
                    Step::OrElse(other) | Step::LeaveIfFull { exit: other, .. } => (at + 1, other),
                    _ => (at + 1, at + 1),
                };
                let mut uses = (wanted[a] | wanted[b], needed[a] & needed[b]);
                match &self.steps[at] {
                    // It may write the registers beside those that it names, too.
                    Step::Instruction(it) => {
                        uses = (uses.0 | it.slots, uses.1 & !self.kin(it.slots) | it.slots);
                    }
                    Step::Not(any) | Step::Gap(_, any) => {
                        any.iter().for_each(|it| uses.0 |= it.slots)
                    }
                    _ => {}
                }
                has_changed |= uses != (wanted[at], needed[at]);
                (wanted[at], needed[at]) = uses;
            }
        }
        (self.wanted, self.needed) = (wanted, needed);
    }

    /// All slots of the variables that these slots are of.
    fn kin(&self, slots: u16) -> u16 {
        let all = || self.slots.iter().enumerate();
        let is_kin = |slot: &Slot| {
            all().any(|(at, it)| slots >> at & 1 == 1 && it.variable == slot.variable)
        };
        all().fold(0, |kin, (at, slot)| kin | u16::from(is_kin(slot)) << at)
    }
}
