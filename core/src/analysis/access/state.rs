//! The registers and predicates of a block's threads at one point of a function.

use super::algebra::Algebra;
use super::condition::{EITHER, Test};
use super::given::Given;
use super::lanes::Lanes;
use super::loss::{Cause, Loss};
use super::pattern::Symbol;
use super::value::Value;
use crate::analysis::ir::step::{
    ALWAYS, Condition, Place, REGISTERS, Slot, Source, Step, UNIFORMS, is_uniform_slot,
};
use crate::analysis::ir::wiring::Effects;
use crate::sass::{Name, Word};

/// A place in [`Machine::cells`]. States are copied often, so they hold only these.
pub type CellId = u32;

/// What a kernel's registers hold at first. Correct code does not use it, so it gives way to any other value.
const UNSET: CellId = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Value(Value),
    Test(Test),
    /// What a guarded instruction leaves. A reader under the same guard, or the opposite one, knows which it gets.
    Guarded {
        guard: u64,
        then: CellId,
        otherwise: CellId,
        either: CellId,
    },
}

impl Cell {
    /// If it holds a value that was lost.
    #[inline]
    fn lost(self) -> Option<Loss> {
        match self {
            Self::Value(value) => value.loss(),
            _ => None,
        }
    }
}

/// What is known of the block that runs the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    Known([u32; 3]),
    /// Some number of whole warps along x. All that a block can have are worked out.
    Row,
    Unknown,
}

pub struct Machine<'a> {
    pub algebra: Algebra<'a>,
    cells: &'a mut Vec<Cell>,
    /// By slot.
    pub state: Vec<CellId>,
    /// 1 for each thread that may be running the current instruction.
    pub active: Lanes,
    /// The current instruction: its encoding, its guard, and what is wanted of it.
    pub encoding: Word,
    pub guard: Test,
    pub needed: Effects,
    geometry: Geometry,
    given: &'a Given,
    is_kernel: bool,
    /// Where constant bank 0 holds the block's dimensions.
    pub dimensions_at: u32,
    /// And the grid's.
    grid_at: u32,
}

impl<'a> Machine<'a> {
    /// `cells` is only lent, so that its memory serves one function after another.
    pub fn new(
        algebra: Algebra<'a>,
        cells: &'a mut Vec<Cell>,
        geometry: Geometry,
        given: &'a Given,
        is_kernel: bool,
        sm: u32,
    ) -> Self {
        let (dimensions_at, grid_at) = if sm >= 100 { (0x360, 0x370) } else { (0, 0xc) };
        cells.clear();
        cells.push(Cell::Value(algebra.lose(Cause::Unset)));
        Self {
            algebra,
            cells,
            state: Vec::new(),
            active: Lanes::ONE,
            encoding: Word(0),
            guard: Test::TRUE,
            needed: Effects::NONE,
            geometry,
            given,
            is_kernel,
            dimensions_at,
            grid_at,
        }
    }

    /// Roughly the memory in use.
    pub fn bytes(&self) -> usize {
        self.algebra.store.bytes() + size_of_val(&self.cells[..])
    }

    /// The state at the start of a routine.
    pub fn enter(&mut self, slots: usize, at: u32) {
        self.algebra.visit(at, 0);
        self.guard = Test::TRUE;
        let argument = self.keep(Cell::Value(self.algebra.lose(Cause::Call)));
        self.state = vec![
            if self.is_kernel && at == 0 {
                UNSET
            } else {
                argument
            };
            slots
        ];
        self.active = match self.geometry {
            Geometry::Known([x, y, z]) => {
                let arguments = [self.algebra.store.threads(), Lanes::All(x * y * z)];
                self.algebra
                    .store
                    .map(arguments, |[thread, count]| u32::from(thread < count))
            }
            _ => Lanes::ONE,
        };
    }

    pub fn is_unset(&self, slot: Slot) -> bool {
        self.state.get(usize::from(slot)) == Some(&UNSET)
    }

    /// A short way to run arithmetic, if one of its inputs is loaded data.
    #[inline]
    pub fn spread_data(&mut self, step: &Step) -> bool {
        let is_data = |&id: &CellId| self.cells[id as usize].lost().is_some_and(Loss::is_data);
        let slots = step.reads.iter().map(|run| run.first.of(self.encoding));
        let mut cells = slots.filter_map(|slot| self.state.get(usize::from(slot)).copied());
        let Some(data) = cells.find(is_data) else {
            return false;
        };
        let results = step.results.of(self.encoding);
        let results = &mut self.state[results.start.into()..results.end.into()];
        if step.guard != Condition::TRUE && !results.iter().all(is_data) {
            return false;
        }
        results.fill(data);
        true
    }

    #[inline]
    pub fn keep(&mut self, cell: Cell) -> CellId {
        self.cells.push(cell);
        self.cells.len() as CellId - 1
    }

    pub fn cell(&self, id: CellId) -> Cell {
        self.cells[id as usize]
    }

    /// What a cell holds for a reader under the guard with this id.
    #[inline]
    pub fn resolve(&self, id: CellId, reader: u64) -> CellId {
        match self.cells[id as usize] {
            Cell::Guarded { guard, then, .. } if guard == reader => then,
            Cell::Guarded {
                guard, otherwise, ..
            } if guard == !reader => otherwise,
            Cell::Guarded { either, .. } => either,
            _ => id,
        }
    }

    /// A uniform register whose value was lost is still the same in all lanes.
    #[inline(always)]
    fn value_in(&mut self, id: CellId, slot: usize) -> Value {
        match self.cells[id as usize] {
            Cell::Value(value) if is_uniform_slot(slot) && value.loss().is_some() => {
                self.algebra.symbol(!0).into()
            }
            Cell::Value(value) => value,
            _ => self.algebra.lose(Cause::Unmodelled),
        }
    }

    fn test_in(&mut self, id: CellId, slot: usize) -> Test {
        match self.cells[id as usize] {
            Cell::Test(test) => test,
            cell => (self.algebra).unknown_test(cell.lost().filter(|_| !is_uniform_slot(slot))),
        }
    }

    #[inline(always)]
    pub fn register(&mut self, slot: Slot) -> Value {
        match self.state.get(usize::from(slot)) {
            Some(&id) => self.value_in(self.resolve(id, self.guard.id), slot.into()),
            None => self.algebra.lose(Cause::Data),
        }
    }

    #[inline]
    pub fn predicate(&mut self, slot: Slot) -> Test {
        self.test_in(self.state[usize::from(slot)], slot.into())
    }

    #[inline(always)]
    pub fn condition(&mut self, condition: Condition) -> Test {
        match condition {
            Condition::TRUE => Test::TRUE,
            Condition::FALSE => Test::FALSE,
            _ => self.named_condition(condition),
        }
    }

    fn named_condition(&mut self, Condition { slot, negated }: Condition) -> Test {
        let test = self.predicate(slot.of(self.encoding));
        if negated {
            self.algebra.not(test)
        } else {
            test
        }
    }

    /// One word of a source, without its sign.
    #[inline(never)]
    pub fn word(&mut self, source: &Source, word: u16) -> Value {
        match source.place {
            Place::Slot(name) => self.register(name.of(self.encoding) + word),
            Place::Literal(literal) => {
                ((literal.of(self.encoding) >> (32 * word.min(1))) as u32).into()
            }
            Place::Constant { bank, offset } => {
                let offset = offset.of(self.encoding) as u32;
                self.constant(bank, offset.wrapping_add(4 * u32::from(word)))
            }
            Place::Uniform(bits) => self.algebra.symbol(bits).into(),
            Place::ThreadIndex(axis) => self.thread_index(axis.into()),
            Place::BlockIndex(axis) => match self.given.block_index(axis.into()) {
                Some(index) => index.into(),
                None if axis == 0 => self.algebra.symbol(!0 >> 1).into(),
                None => self.algebra.symbol(0xffff).into(),
            },
            Place::Lane => self.lane().into(),
            Place::LaneMask(relation) => self.lane_mask(relation).into(),
        }
    }

    #[cold]
    fn lane_mask(&mut self, relation: u8) -> Lanes {
        let arguments = [self.lane(), Lanes::All(relation.into())];
        let mask = |[lane, relation]: [u32; 2]| {
            let parts = [(1 << lane) - 1, 1 << lane, !1 << lane];
            (0..3)
                .map(|part| parts[part] * (relation >> part & 1))
                .sum()
        };
        self.algebra.store.map(arguments, mask)
    }

    pub fn lane(&mut self) -> Lanes {
        self.algebra.store.and(self.algebra.store.threads(), 31)
    }

    #[inline(never)]
    fn constant(&self, bank: u8, offset: u32) -> Value {
        let given = match (self.given.grid, offset.wrapping_sub(self.grid_at)) {
            (Some(grid), at @ (0 | 4 | 8)) => Some(grid.0[at as usize / 4]),
            _ => self.given.argument(offset),
        };
        if let (0, Some(number)) = (bank, given) {
            return number.into();
        }
        let name = u64::from(bank) << 56 | u64::from(offset) | 1 << 63;
        let axis = (bank == 0).then(|| offset.wrapping_sub(self.dimensions_at));
        match (self.geometry, axis) {
            (Geometry::Known(sizes), Some(at @ (0 | 4 | 8))) => sizes[at as usize / 4].into(),
            (Geometry::Row, Some(0)) => Symbol::named(name, 0x7e0).into(),
            _ => Symbol::named(name, !0).into(),
        }
    }

    #[cold]
    fn thread_index(&mut self, axis: usize) -> Value {
        match self.geometry {
            Geometry::Known(sizes) => {
                let [last, stride, size] = [
                    sizes.iter().product::<u32>() - 1,
                    sizes[..axis].iter().product(),
                    sizes[axis],
                ]
                .map(Lanes::All);
                let index =
                    |[thread, last, stride, size]: [u32; 4]| thread.min(last) / stride % size;
                self.algebra
                    .store
                    .map([self.algebra.store.threads(), last, stride, size], index)
                    .into()
            }
            Geometry::Row => self.algebra.store.threads().into(),
            Geometry::Unknown => self.algebra.lose(Cause::Shape),
        }
    }

    /// Sets a register where the guard holds.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        match self.guard.is_true() && slot >= REGISTERS {
            true => self.state[usize::from(slot)] = self.keep(Cell::Value(value)),
            false => self.set_guarded_or_uniform(slot, value),
        }
    }

    fn set_guarded_or_uniform(&mut self, slot: Slot, value: Value) {
        let value = if is_uniform_slot(slot.into()) {
            self.algebra.made_uniform(value)
        } else {
            value
        };
        self.set_where(slot, self.guard, value, None);
    }

    /// Sets a register to `then` where `test` holds, and elsewhere to `otherwise` or what it had.
    #[inline]
    pub fn set_where(&mut self, slot: Slot, test: Test, then: Value, otherwise: Option<Value>) {
        let slot = usize::from(slot);
        let mut id = self.keep(Cell::Value(then));
        if !test.is_true() {
            let otherwise = match otherwise {
                Some(value) => self.keep(Cell::Value(value)),
                None => self.resolve(self.state[slot], !test.id),
            };
            let other = self.value_in(otherwise, slot);
            if let (Some(new), Some(old)) = (then.loss(), other.loss()) {
                id = if old.is_graver_than(new) {
                    otherwise
                } else {
                    id
                };
            } else if otherwise != UNSET {
                let either = Cell::Value(self.algebra.choose(test, then, other));
                let either = self.keep(either);
                id = self.keep(Cell::Guarded {
                    guard: test.id,
                    then: id,
                    otherwise,
                    either,
                });
            }
        }
        self.state[slot] = id;
    }

    /// Sets a predicate where the guard holds.
    pub fn set_flag(&mut self, flag: Name, mut test: Test) {
        if flag == ALWAYS {
            return;
        }
        let slot = flag.of(self.encoding);
        if !self.guard.is_true() && !self.is_unset(slot) {
            let old = self.predicate(slot);
            test = self.algebra.combine([self.guard, test, old], CHOICE);
        }
        if is_uniform_slot(slot.into()) && self.algebra.spread(test).is_some() {
            test = self.algebra.unknown_test(None);
        }
        self.state[usize::from(slot)] = self.keep(Cell::Test(test));
    }

    /// Forgets a slot, whatever it holds; with no `loss`, all lanes still agree on it.
    pub fn forget(&mut self, slot: Slot, loss: Option<Loss>) {
        let cell = match loss {
            _ if slot < UNIFORMS => Cell::Test(
                self.algebra
                    .unknown_test(loss.filter(|_| !is_uniform_slot(slot.into()))),
            ),
            Some(loss) => Cell::Value(loss.into()),
            None => Cell::Value(self.algebra.symbol(!0).into()),
        };
        self.state[usize::from(slot)] = self.keep(cell);
    }

    /// What a slot holds where `test` tells which of two paths a thread came by.
    pub fn merge(&mut self, slot: usize, test: Test, then: CellId, otherwise: CellId) -> CellId {
        let a = self.resolve(then, Test::TRUE.id);
        let b = self.resolve(otherwise, Test::TRUE.id);
        let (first, second) = (self.cell(a), self.cell(b));
        match (first.lost(), second.lost()) {
            _ if a == UNSET || b == UNSET => return a.max(b),
            (Some(first), Some(second)) if second.is_graver_than(first) => return b,
            (Some(_), _) => return a,
            (_, Some(_)) => return b,
            _ => {}
        }
        let cell = match (first, second) {
            _ if first == second => return a,
            (Cell::Value(a), Cell::Value(b)) => Cell::Value(self.algebra.choose(test, a, b)),
            _ => {
                let tests = [test, self.test_in(a, slot), self.test_in(b, slot)];
                Cell::Test(self.algebra.combine(tests, CHOICE))
            }
        };
        self.keep(cell)
    }

    /// What a slot holds at the head of a loop, if that must cover more than `known`.
    pub fn widen(&mut self, slot: usize, known: CellId, arriving: CellId) -> Option<CellId> {
        let any = Test::new(Lanes::All(EITHER), None, Test::TRUE.id);
        let before = self.cells[known as usize];
        let now = self.cells[self.resolve(arriving, any.id) as usize];
        let is_settled = match (before.lost(), now.lost()) {
            // Only what decides how branches are treated is worth another turn.
            (Some(old), Some(new)) if known != UNSET => !old.is_index() || new.is_index(),
            (Some(_), _) => known != UNSET || arriving == UNSET,
            _ => before == now,
        };
        if is_settled {
            return None;
        }
        if known == UNSET {
            // Most likely a temporary. Following it would cost another turn.
            let loss = now.lost().unwrap_or(self.algebra.loss(Cause::Induction));
            return Some(self.keep(Cell::Value(loss.into())));
        }
        let unused = self.cells.len();
        let merged = self.merge(slot, any, known, arriving);
        if let Some(loss) = self.cells.get(unused).and_then(|it| it.lost()) {
            self.cells[unused] = Cell::Value(Loss::new(Cause::Induction, loss.at()).into());
        }
        Some(merged).filter(|&merged| self.cells[merged as usize] != before)
    }
}

/// The truth table of `if a { b } else { c }`.
const CHOICE: u8 = 0xca;
