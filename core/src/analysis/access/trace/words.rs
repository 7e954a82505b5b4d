//! Values as a kernel's author would write them: `4 * threadIdx.x + 128 * threadIdx.y + uniform`.

use std::ops::Range;

use foldhash::HashMap;

use super::definitions::Definitions;
use crate::analysis::access::condition::EITHER;
use crate::analysis::access::lanes::{Lanes, Store, WARP};
use crate::analysis::access::loss::Loss;
use crate::analysis::access::pattern::{Pattern, Symbol, downwards};
use crate::analysis::access::state::{Cell, Geometry, Machine};
use crate::analysis::access::value::Value;
use crate::analysis::ir::step::{
    REGISTERS, STACK, Slot, UNIFORM_PREDICATES, UNIFORMS, is_uniform_slot,
};
use crate::sass::{self, Code, RZ};

const UNIFORM: &str = "uniform";
const UNKNOWN: &str = "unknown";
const AXES: [&str; 3] = ["x", "y", "z"];
const LISTED_THREADS: usize = 8;

pub struct Words<'a> {
    store: &'a Store,
    code: Code<'a>,
    /// The name and size of each index of a thread.
    axes: Vec<(String, u32)>,
    dimensions_at: u32,
    arguments: &'a [Range<u32>],
    /// By the id of a symbol.
    names: HashMap<u64, String>,
}

pub fn register(slot: Slot) -> String {
    match slot {
        ..UNIFORM_PREDICATES => format!("P{slot}"),
        UNIFORM_PREDICATES..UNIFORMS => format!("UP{}", slot - UNIFORM_PREDICATES),
        UNIFORMS..REGISTERS => format!("UR{}", slot - UNIFORMS),
        REGISTERS..STACK => format!("R{}", slot - REGISTERS),
        STACK.. => format!("[R1+{:#x}]", 4 * (slot - STACK)),
    }
}

pub fn loss(cell: Cell) -> Option<Loss> {
    match cell {
        Cell::Value(value) => value.loss(),
        Cell::Test(test) => test.divergence(),
        Cell::Guarded { .. } => None,
    }
}

impl<'a> Words<'a> {
    pub fn new(
        machine: &'a Machine,
        geometry: Geometry,
        code: Code<'a>,
        arguments: &'a [Range<u32>],
        definitions: &Definitions,
    ) -> Self {
        let store = &*machine.algebra.store;
        let axis = |(name, size)| (format!("threadIdx.{name}"), size);
        let axes = match geometry {
            Geometry::Known(shape) => AXES.into_iter().zip(shape).map(axis).collect(),
            Geometry::Row => vec![axis(("x", (store.warps() * WARP) as u32))],
            Geometry::Unknown => vec![("lane".to_owned(), WARP as u32)],
        };
        let (dimensions_at, names) = (machine.dimensions_at, HashMap::default());
        let mut words = Self {
            store,
            code,
            axes,
            dimensions_at,
            arguments,
            names,
        };
        for index in definitions.instructions() {
            for (word, slot) in (0..).zip(definitions.results(index)) {
                if let Some(Cell::Value(value)) = definitions.after(index, slot)
                    && let Some(pattern) = store.pattern(value)
                    && pattern == Pattern::new(Lanes::ZERO, pattern.offset)
                    && let Some(name) = words.name_of_read(index, word)
                {
                    words.names.insert(pattern.offset.id, name);
                }
            }
        }
        words
    }

    /// Of one word of an instruction that only copies a launch's constant, or a block's index.
    fn name_of_read(&self, index: usize, word: u32) -> Option<String> {
        let instruction = self.code.instruction(index)?;
        let is_copy = ["LDC", "ULDC", "LDCU", "MOV", "S2R", "S2UR"].contains(&instruction.opcode);
        ((is_copy || instruction.has("MOV")) && self.code.guard(index).is_none()).then_some(())?;
        match instruction.operands.last().filter(|it| !it.negated)?.value {
            sass::Value::Name(name) => Some(format!(
                "blockIdx.{}",
                name.strip_prefix("SR_CTAID.")?.to_lowercase()
            )),
            value => self.name_of_constant(value, word),
        }
    }

    fn name_of_constant(&self, value: sass::Value, word: u32) -> Option<String> {
        let sass::Value::Constant { bank: 0, address } = value else {
            return None;
        };
        [address.base, address.uniform]
            .iter()
            .all(|it| it.unwrap_or(RZ) == RZ)
            .then_some(())?;
        let offset = u32::try_from(address.offset).ok()?.checked_add(4 * word)?;
        if let place @ ..6 = offset.wrapping_sub(self.dimensions_at) as usize / 4 {
            return Some(format!(
                "{}.{}",
                ["blockDim", "gridDim"][place / 3],
                AXES[place % 3]
            ));
        }
        let ordinal = self.arguments.iter().position(|it| it.contains(&offset))?;
        Some(match offset - self.arguments[ordinal].start {
            0 => format!("arg{ordinal}"),
            within => format!("arg{ordinal}[byte {within}]"),
        })
    }

    /// The constant that an instruction has as an operand, and its name.
    pub fn constant_of(&self, index: usize) -> Option<(String, String)> {
        self.code
            .instruction(index)?
            .operands
            .iter()
            .find_map(|it| match it.value {
                sass::Value::Constant { address, .. } => Some((
                    format!("c[0x0][{:#x}]", address.offset),
                    self.name_of_constant(it.value, 0)?,
                )),
                _ => None,
            })
    }

    pub fn cell(&self, slot: Slot, cell: Cell) -> String {
        match cell {
            Cell::Value(value) if value.loss().is_none() => self.address(value, 0),
            Cell::Test(test) if self.store.set_bits(test.outcomes()) & EITHER == 0 => {
                match test.outcomes() {
                    Lanes::All(outcome) => (outcome == 1).to_string(),
                    outcomes => {
                        let all = self.numbers(outcomes, 0);
                        format!(
                            "true in {} of {} threads",
                            all.iter().sum::<u32>(),
                            all.len()
                        )
                    }
                }
            }
            Cell::Test(test)
                if test.divergence().is_none() && self.store.is_uniform(test.outcomes()) =>
            {
                UNIFORM.into()
            }
            _ if is_uniform_slot(slot.into()) => UNIFORM.into(),
            _ => UNKNOWN.into(),
        }
    }

    pub fn address(&self, value: Value, offset: u32) -> String {
        (self.store.pattern(value)).map_or(UNKNOWN.into(), |it| self.pattern(it, offset))
    }

    fn pattern(
        &self,
        Pattern {
            lanes,
            flip,
            rotates,
            offset,
        }: Pattern,
        constant: u32,
    ) -> String {
        let mut terms = match flip.bits {
            0 => self.terms(lanes, constant),
            bits => {
                let own = sum(self.terms(lanes, 0));
                let moved = match rotates {
                    true => format!(
                        "(({own}) + {UNIFORM}, wrapping at {})",
                        u64::from(downwards(bits)) + 1
                    ),
                    false => format!("(({own}) ^ {UNIFORM})"),
                };
                vec![(1, moved), (constant.cast_signed(), String::new())]
            }
        };
        if offset != Symbol::ZERO {
            terms.push((
                1,
                self.names
                    .get(&offset.id)
                    .map_or(UNIFORM, String::as_str)
                    .to_owned(),
            ));
        }
        sum(terms)
    }

    /// For each thread.
    fn numbers(&self, lanes: Lanes, constant: u32) -> Vec<u32> {
        let all = (0..self.store.warps()).flat_map(|warp| self.store.warp(lanes, warp));
        let threads: u32 = self.axes.iter().map(|it| it.1).product();
        all.take(threads as usize)
            .map(|it| it.wrapping_add(constant))
            .collect()
    }

    /// Factors and what they multiply. If no sum of fields of the thread's indices fits, the first few numbers.
    fn terms(&self, lanes: Lanes, constant: u32) -> Vec<(i32, String)> {
        let numbers = self.numbers(lanes, constant);
        let (mut terms, mut rest, mut stride) = (Vec::new(), numbers.clone(), 1);
        for (name, size) in &self.axes {
            let bits = size.next_power_of_two().ilog2();
            let weights = Vec::from_iter(
                (0..bits).map(|bit| numbers[stride << bit].wrapping_sub(numbers[0])),
            );
            let mut low = 0;
            for field in weights.chunk_by(|a, b| *b == a.wrapping_mul(2)) {
                let (divisor, modulus) = (1 << low, 1 << field.len());
                low += field.len() as u32;
                for (thread, number) in rest.iter_mut().enumerate() {
                    let index = (thread / stride) as u32 % size;
                    *number = number.wrapping_sub(field[0].wrapping_mul(index / divisor % modulus));
                }
                let text = match (divisor, low == bits) {
                    (1, true) => name.clone(),
                    (1, false) => format!("({name} % {modulus})"),
                    (_, true) => format!("({name} / {divisor})"),
                    (_, false) => format!("({name} / {divisor} % {modulus})"),
                };
                terms.push((field[0].cast_signed(), text));
            }
            stride *= *size as usize;
        }
        if rest.iter().any(|&it| it != numbers[0]) {
            let first = Vec::from_iter(
                numbers
                    .iter()
                    .take(LISTED_THREADS)
                    .map(|it| it.cast_signed().to_string()),
            );
            return vec![(1, format!("[{}, …]", first.join(", ")))];
        }
        terms.push((numbers[0].cast_signed(), String::new()));
        terms
    }
}

fn sum(terms: Vec<(i32, String)>) -> String {
    let mut text = String::new();
    for (factor, term) in terms.into_iter().filter(|it| it.0 != 0) {
        text += match (text.is_empty(), factor < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &match factor.unsigned_abs() {
            size if term.is_empty() => size.to_string(),
            1 => term,
            size => format!("{size} * {term}"),
        };
    }
    if text.is_empty() {
        "0".to_owned()
    } else {
        text
    }
}
