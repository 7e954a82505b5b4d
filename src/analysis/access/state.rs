//! The registers and predicates of a block's threads at one point of a function.

use super::condition::Test;
use super::lanes::{Lanes, WARP};
use super::step::{ALWAYS, Condition, Place, Slot, Source, UNIFORMS, is_uniform_slot};
use super::value::{Algebra, Cause, Loss, Pattern, Symbol, Value};

/// A place in [`Machine::cells`]. States are copied often, so they hold only these.
pub type CellId = u32;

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

/// What is known of the block that runs the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    Known([u32; 3]),
    /// Whole warps along x. One warp stands for all.
    Row,
    Unknown,
}

pub struct Machine<'a> {
    pub algebra: Algebra<'a>,
    pub cells: Vec<Cell>,
    /// By slot.
    pub state: Vec<CellId>,
    /// 1 for each thread that may be running the current instruction.
    pub active: Lanes,
    /// The current instruction's guard.
    pub guard: Test,
    geometry: Geometry,
    /// Where constant bank 0 holds the block's dimensions.
    dimensions_at: u32,
}

impl<'a> Machine<'a> {
    pub fn new(algebra: Algebra<'a>, geometry: Geometry, sm: u32) -> Self {
        let dimensions_at = if sm >= 100 { 0x360 } else { 0 };
        let (cells, state) = Default::default();
        Self {
            algebra,
            cells,
            state,
            active: Lanes::ONE,
            guard: Test::TRUE,
            geometry,
            dimensions_at,
        }
    }

    /// The state at the start of a routine.
    pub fn enter(&mut self, slots: usize, at: u32) {
        self.algebra.visit(at, 0);
        self.guard = Test::TRUE;
        let unset = self.keep(Cell::Value(self.algebra.lose(Cause::Call)));
        self.state = vec![unset; slots];
        self.active = match self.geometry {
            Geometry::Known([x, y, z]) => self
                .algebra
                .store
                .by_thread(|thread| u32::from(thread < x * y * z)),
            _ => Lanes::ONE,
        };
    }

    #[inline]
    pub fn keep(&mut self, cell: Cell) -> CellId {
        self.cells.push(cell);
        self.cells.len() as CellId - 1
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
    #[inline]
    fn value_in(&mut self, id: CellId, slot: usize) -> Value {
        match self.cells[id as usize] {
            Cell::Value(Value::Lost(_)) if is_uniform_slot(slot) => self.algebra.symbol(!0).into(),
            Cell::Value(value) => value,
            _ => self.algebra.lose(Cause::Unmodelled),
        }
    }

    fn test_in(&mut self, id: CellId, slot: usize) -> Test {
        match self.cells[id as usize] {
            Cell::Test(test) => test,
            Cell::Value(Value::Lost(loss)) if !is_uniform_slot(slot) => {
                self.algebra.unknown_test(Some(loss))
            }
            _ => self.algebra.unknown_test(None),
        }
    }

    #[inline]
    pub fn register(&mut self, slot: Slot) -> Value {
        match self.state.get(usize::from(slot)) {
            Some(&id) => self.value_in(self.resolve(id, self.guard.id), slot.into()),
            None => self.algebra.lose(Cause::Data),
        }
    }

    #[inline]
    pub fn condition(&mut self, Condition { slot, negated }: Condition) -> Test {
        if slot == ALWAYS {
            return if negated { Test::FALSE } else { Test::TRUE };
        }
        let test = self.test_in(self.state[usize::from(slot)], slot.into());
        if negated {
            self.algebra.not(test)
        } else {
            test
        }
    }

    /// One word of a source, without its sign.
    #[inline]
    pub fn word(&mut self, source: Source, word: u16) -> Value {
        match source.place {
            Place::Slot(slot) => self.register(slot + word),
            Place::Literal(words) => words[usize::from(word.min(1))].into(),
            Place::Constant { bank, offset } => {
                self.constant(bank, offset.wrapping_add(4 * u32::from(word)))
            }
            Place::Uniform(bits) => self.algebra.symbol(bits).into(),
            Place::ThreadIndex(axis) => self.thread_index(axis.into()),
            Place::Lane => self.lane().into(),
            Place::LaneMask(relation) => {
                let arguments = [self.lane(), Lanes::All(relation.into())];
                let mask = |[lane, relation]: [u32; 2]| {
                    let parts = [(1 << lane) - 1, 1 << lane, !1 << lane];
                    (0..3)
                        .map(|part| parts[part] * (relation >> part & 1))
                        .sum()
                };
                self.algebra.store.map(arguments, mask).into()
            }
        }
    }

    pub fn lane(&mut self) -> Lanes {
        self.algebra
            .store
            .map_warps([], |[]| std::array::from_fn(|lane| lane as u32))
    }

    fn constant(&self, bank: u8, offset: u32) -> Value {
        let name = u64::from(bank) << 56 | u64::from(offset) | 1 << 63;
        let axis = (bank == 0).then(|| offset.wrapping_sub(self.dimensions_at));
        match (self.geometry, axis) {
            (Geometry::Known(sizes), Some(at @ (0 | 4 | 8))) => sizes[at as usize / 4].into(),
            (Geometry::Row, Some(0)) => Symbol::named(name, 0x7e0).into(),
            _ => Symbol::named(name, !0).into(),
        }
    }

    fn thread_index(&mut self, axis: usize) -> Value {
        match self.geometry {
            Geometry::Known(sizes) => {
                let (stride, size) = (sizes[..axis].iter().product::<u32>(), sizes[axis]);
                let last = sizes.iter().product::<u32>() - 1;
                self.algebra
                    .store
                    .by_thread(|thread| thread.min(last) / stride % size)
                    .into()
            }
            Geometry::Row => Value::Known(Pattern::new(
                self.lane(),
                Symbol::named(0, 1024 - WARP as u32),
            )),
            Geometry::Unknown => self.algebra.lose(Cause::Shape),
        }
    }

    /// Sets a register where the guard holds.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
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
        if test.outcomes != Lanes::ONE {
            let otherwise = match otherwise {
                Some(value) => self.keep(Cell::Value(value)),
                None => self.resolve(self.state[slot], !test.id),
            };
            let other = self.value_in(otherwise, slot);
            if then.loss().is_none() || other.loss().is_none() {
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
    pub fn set_flag(&mut self, slot: Slot, mut test: Test) {
        if slot == ALWAYS {
            return;
        }
        if self.guard.outcomes != Lanes::ONE {
            let old = self.condition(Condition {
                slot,
                negated: false,
            });
            test = self.algebra.combine([self.guard, test, old], CHOICE);
        }
        if is_uniform_slot(slot.into()) && self.algebra.spread(&test).is_some() {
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
            Some(loss) => Cell::Value(Value::Lost(loss)),
            None => Cell::Value(self.algebra.symbol(!0).into()),
        };
        self.state[usize::from(slot)] = self.keep(cell);
    }

    /// What a slot holds where `test` tells which of two paths a thread came by.
    pub fn merge(&mut self, slot: usize, test: Test, then: CellId, otherwise: CellId) -> CellId {
        let (a, b) = (
            self.resolve(then, Test::TRUE.id),
            self.resolve(otherwise, Test::TRUE.id),
        );
        let cell = match (&self.cells[a as usize], &self.cells[b as usize]) {
            (Cell::Value(Value::Lost(_)), _) => return a,
            (_, Cell::Value(Value::Lost(_))) => return b,
            (first, second) if first == second => return a,
            (&Cell::Value(a), &Cell::Value(b)) => Cell::Value(self.algebra.choose(test, a, b)),
            _ => {
                let tests = [test, self.test_in(a, slot), self.test_in(b, slot)];
                Cell::Test(self.algebra.combine(tests, CHOICE))
            }
        };
        self.keep(cell)
    }

    /// What a slot holds at the head of a loop, if that must cover more than `known`.
    pub fn widen(&mut self, slot: usize, known: CellId, arriving: CellId) -> Option<CellId> {
        let any = Test {
            outcomes: Lanes::All(super::condition::EITHER),
            ..Test::TRUE
        };
        if matches!(self.cells[known as usize], Cell::Value(Value::Lost(_)))
            || self.cells[known as usize] == self.cells[arriving as usize]
        {
            return None;
        }
        let merged = self.merge(slot, any, known, arriving);
        let is_new = merged as usize == self.cells.len() - 1 && merged != arriving;
        if let Cell::Value(Value::Lost(loss)) = &mut self.cells[merged as usize]
            && is_new
            && loss.cause == Cause::Choice
        {
            loss.cause = Cause::Induction;
        }
        Some(merged).filter(|&merged| self.cells[merged as usize] != self.cells[known as usize])
    }
}

/// The truth table of `if a { b } else { c }`.
const CHOICE: u8 = 0xca;
