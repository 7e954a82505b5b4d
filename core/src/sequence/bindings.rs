//! The registers that variables stand for, and the instructions that overwrite them.

use std::cell::{Cell, OnceCell};

use super::syntax::{MOST_SLOTS, Slot};
use crate::sass::{Class, Code, Instruction, PT, RZ, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    General,
    Uniform,
    Predicate,
    UniformPredicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub File, pub u8);

impl Register {
    pub fn of(value: Value) -> Option<Self> {
        Some(match value {
            Value::Register(number) => Self(File::General, number),
            Value::Uniform(number) => Self(File::Uniform, number),
            Value::Predicate(number) => Self(File::Predicate, number),
            Value::UniformPredicate(number) => Self(File::UniformPredicate, number),
            _ => return None,
        })
    }

    fn value(self) -> Value {
        match self.0 {
            File::General => Value::Register(self.1),
            File::Uniform => Value::Uniform(self.1),
            File::Predicate => Value::Predicate(self.1),
            File::UniformPredicate => Value::UniformPredicate(self.1),
        }
    }

    pub fn is_predicate(self) -> bool {
        matches!(self.0, File::Predicate | File::UniformPredicate)
    }

    /// The one that is `to - from` further on. `RZ` and `PT` have no neighbours.
    fn moved(self, from: u8, to: u8) -> Option<Self> {
        let constant = if self.is_predicate() { PT } else { RZ };
        let number = self.1.checked_sub(from)?.checked_add(to)?;
        (from == to || self.1.max(number) < constant).then_some(Self(self.0, number))
    }
}

/// The instructions that are searched. A place counts them, while an index counts those of the function.
pub struct Listing<'a> {
    code: Code<'a>,
    indexes: Vec<usize>,
    opcodes: Vec<Option<&'static str>>,
    decoded: Vec<OnceCell<Option<Box<Instruction>>>>,
    /// By file and number: the places that write a register.
    writes: [OnceCell<Vec<Vec<u32>>>; 4],
    first_unknown: Cell<Option<usize>>,
}

impl<'a> Listing<'a> {
    pub fn new(code: Code<'a>, indexes: Vec<usize>) -> Self {
        let opcodes = Vec::from_iter(indexes.iter().map(|&index| code.opcode(index)));
        let first_unknown = opcodes.iter().position(Option::is_none);
        Self {
            code,
            decoded: vec![OnceCell::new(); indexes.len()],
            writes: Default::default(),
            first_unknown: first_unknown.map(|at| indexes[at]).into(),
            indexes,
            opcodes,
        }
    }

    pub fn count(&self) -> usize {
        self.indexes.len()
    }

    pub fn index(&self, at: usize) -> usize {
        self.indexes[at]
    }

    /// The index of an instruction that was looked at, and could not be decoded.
    pub fn first_unknown(&self) -> Option<usize> {
        self.first_unknown.get()
    }

    pub fn opcode(&self, at: usize) -> Option<&'static str> {
        self.opcodes[at]
    }

    pub fn instruction(&self, at: usize) -> Option<&Instruction> {
        let decode = || {
            self.known(at, Code::instruction)
                .map(|it| it.into_owned().into())
        };
        self.decoded[at].get_or_init(decode).as_deref()
    }

    pub fn writes(&self, at: usize, register: Register) -> bool {
        self.next_write(register, at) == at as u32
    }

    /// The first place from `at` on that writes it, else `NEVER`.
    fn next_write(&self, Register(file, number): Register, at: usize) -> u32 {
        let writes = self.writes[file as usize].get_or_init(|| {
            let mut writes = vec![Vec::new(); 256];
            for at in 0..self.count() {
                self.for_written(at, file, |number| {
                    writes[usize::from(number)].push(at as u32)
                });
            }
            writes
        });
        let places = &writes[usize::from(number)];
        (places.get(places.partition_point(|&it| it < at as u32))).map_or(NEVER, |&it| it)
    }

    fn for_written(&self, at: usize, file: File, visit: impl FnMut(u8)) {
        match file {
            File::General => (self.known(at, Code::registers).iter())
                .flat_map(|it| it.writes.iter())
                .for_each(visit),
            File::Predicate => {
                let written = self.code.predicate_writes(self.indexes[at]);
                (0..PT)
                    .filter(|number| written >> number & 1 == 1)
                    .for_each(visit);
            }
            File::Uniform | File::UniformPredicate => (self.opcode(at))
                .filter(|opcode| has_uniform_results(opcode))
                .and_then(|_| self.known(at, Code::instruction))
                .iter()
                .flat_map(|it| uniform_results(it))
                .filter_map(|it| (it.0 == file).then_some(it.1))
                .for_each(visit),
        }
    }

    fn known<T>(&self, at: usize, read: impl Fn(&Code<'a>, usize) -> Option<T>) -> Option<T> {
        let (index, earlier) = (self.indexes[at], self.first_unknown.get());
        read(&self.code, index).or_else(|| {
            self.first_unknown.set(earlier.or(Some(index)));
            None
        })
    }
}

fn has_uniform_results(opcode: &str) -> bool {
    matches!(
        opcode,
        "VOTEU" | "LDCU" | "ULDC" | "REDUX" | "CREDUX" | "R2UR" | "SYNCS" | "ELECT" | "UTCATOMSWS"
    ) || Class::of(opcode) == Class::Uniform
}

/// The decoder's tables have none, so they go by place: a register or two predicates, or both in either order.
fn uniform_results(instruction: &Instruction) -> Vec<Register> {
    let width = match () {
        () if instruction.has("128") => 4,
        () if instruction.opcode == "CS2UR" => 2 - u8::from(instruction.has("32")),
        () if instruction.has("64") || instruction.has("WIDE") => 2,
        () => 1,
    };
    let mut registers = (instruction
        .operands
        .iter()
        .map_while(|it| Register::of(it.value)))
    .peekable();
    let mut results =
        Vec::from_iter(std::iter::from_fn(|| registers.next_if(|it| it.is_predicate())).take(2));
    if results.len() < 2
        && let Some(first) = registers.next()
    {
        results.extend((0..width).filter_map(|offset| first.moved(0, offset)));
        results.extend(registers.take(2).take_while(|it| it.is_predicate()));
    }
    results.retain(|it| it.1 != if it.is_predicate() { PT } else { RZ });
    results
}

const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Held {
    register: Register,
    /// The last place that may name it, since that overwrites it. `None` until the match names or writes it.
    until: Option<u32>,
}

/// For each slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bindings([Option<Held>; MOST_SLOTS]);

/// A register among the operands of the instruction at a place.
pub struct Mention {
    pub register: Register,
    pub at: usize,
    pub is_result: bool,
}

impl Bindings {
    /// `None` if the slot stands for another register, or has been overwritten since it was last named.
    pub fn with(
        mut self,
        slots: &[Slot],
        slot: usize,
        mention: Mention,
        listing: &Listing,
    ) -> Option<Self> {
        let Mention {
            register,
            at,
            is_result,
        } = mention;
        if self.0[slot]
            .is_some_and(|it| it.register != register || it.until.unwrap_or(NEVER) < at as u32)
        {
            return None;
        }
        let Slot { variable, offset } = slots[slot];
        for (place, other) in slots
            .iter()
            .enumerate()
            .filter(|it| it.1.variable == variable)
        {
            let register = register.moved(offset, other.offset)?;
            let held = self.0[place].get_or_insert(Held {
                register,
                until: None,
            });
            if is_result && listing.writes(at, register) {
                held.until = Some(listing.next_write(register, at + 1));
            } else if place == slot && held.until.is_none() {
                held.until = Some(listing.next_write(register, at));
            }
        }
        Some(self)
    }

    /// With only the slots that have a bit.
    pub fn only(mut self, slots: u16) -> Self {
        (self.0.iter_mut().enumerate())
            .for_each(|(at, it)| *it = it.filter(|_| slots >> at & 1 == 1));
        self
    }

    /// The last place at which all these slots still have their values.
    pub fn expiry(self, slots: u16) -> usize {
        let ends = self.only(slots).0.into_iter().flat_map(|it| it?.until);
        ends.min().unwrap_or(NEVER) as usize
    }

    pub fn describe(&self, slots: &[Slot], variables: &[String]) -> String {
        let describe = |(variable, name)| {
            let slot = slots.iter().position(|it| it.variable == variable)?;
            let register = self.0[slot]?.register.moved(slots[slot].offset, 0)?;
            Some(format!("%{name}={}", register.value()))
        };
        Vec::from_iter(variables.iter().enumerate().filter_map(describe)).join(" ")
    }
}
