//! The [`Step`] of any word of one shape, made by changing the numbers in that of the first.

use smallvec::SmallVec;

use super::{condition, lower, results_and_sources, source};
use crate::analysis::access::step::{
    ALWAYS, Operation, Place, REGISTERS, Slot, Step, UNIFORM_PREDICATES, UNIFORMS,
};
use crate::sass::{
    Code, Number, Operand, OperandFields, RZ, RegisterRanges, Registers, Span, Value, Word,
};

/// Beyond this, the widest uniform operand would not fit its slots.
const LAST_PLAIN_UNIFORM: Slot = REGISTERS - 16;

/// A number in a step. Those that have several say which.
#[derive(Clone, Copy)]
enum Hole {
    Guard,
    Flag(u8),
    Condition(u8),
    Input(u8),
    UniformResults,
    Base(u8),
    Uniform(u8),
    Offset(u8),
    /// Not a number of the step, but one that must be low enough for it to hold.
    PlainUniform,
}

pub struct Recipe {
    step: Step,
    holes: SmallVec<[(Hole, Number); 8]>,
    reads: SmallVec<[Span; 8]>,
    writes: SmallVec<[Span; 8]>,
}

impl Recipe {
    /// `None` if the instruction is unknown, or if its numbers decide what kind of step it is.
    #[cold]
    pub fn new(code: &Code, index: usize) -> Option<Self> {
        let (instruction, fields) = (code.instruction(index)?, code.fields(index)?);
        let operands = || instruction.operands.iter().zip(&fields.operands);
        let has_odd_float = |(operand, fields): (&Operand, &OperandFields)| {
            matches!(operand.value, Value::Float(_)) && fields.value.is_none()
        };
        if matches!(instruction.opcode, "LDL" | "STL") || operands().any(has_odd_float) {
            return None;
        }
        let mut recipe = Self {
            step: lower(&instruction, code.registers(index)?),
            holes: SmallVec::new(),
            reads: fields.reads.into(),
            writes: fields.writes.into(),
        };
        let step = recipe.step.clone();
        let count = results_and_sources(&instruction).0.len();
        let (results, sources) = (|| operands().take(count), || operands().skip(count));
        let is_condition = |it: &(&Operand, _)| condition(it.0).is_some();

        recipe.add_slot(Hole::Guard, step.guard.slot, Some(Number::GUARD));
        for ((at, slot), (_, fields)) in (0..).zip(step.flags).zip(results().filter(is_condition)) {
            recipe.add_slot(Hole::Flag(at), slot, fields.value);
        }
        let conditions = (0..).zip(step.conditions);
        for ((at, given), (_, fields)) in conditions.zip(sources().filter(is_condition)) {
            recipe.add_slot(Hole::Condition(at), given.slot, fields.value);
        }
        if (UNIFORMS..REGISTERS).contains(&step.results.start) {
            let (_, fields) = results().find(|it| matches!(it.0.value, Value::Uniform(_)))?;
            recipe.add_slot(Hole::UniformResults, step.results.start, fields.value);
        }
        let inputs = sources().filter(|it| source(it.0).is_some());
        for ((at, input), (_, fields)) in (0..).zip(step.inputs).zip(inputs) {
            match input.place {
                Place::Slot(slot) => recipe.add_slot(Hole::Input(at), slot, fields.value),
                Place::Literal(_) => recipe.add_literal(Hole::Input(at), fields.value),
                Place::Constant { .. } => recipe.add_literal(Hole::Input(at), fields.offset),
                _ => {}
            }
        }
        let addresses = operands().filter(|it| matches!(it.0.value, Value::Memory { .. }));
        for ((at, site), (_, fields)) in (0..).zip(step.sites()).zip(addresses) {
            let [base, uniform] = [site.base, site.uniform].map(|slot| slot.unwrap_or(ALWAYS));
            recipe.add_slot(Hole::Base(at), base, fields.base);
            recipe.add_slot(Hole::Uniform(at), uniform, fields.uniform);
            recipe.add_literal(Hole::Offset(at), fields.offset);
        }
        for (operand, fields) in operands() {
            match operand.value {
                Value::Uniform(name) => recipe.add_limit(name, fields.value),
                Value::Memory { address, .. } => {
                    (address.uniform).inspect(|&name| recipe.add_limit(name, fields.uniform));
                }
                _ => {}
            }
        }
        let mut own = step;
        recipe.fill(&mut own, code.word(index)?)?;
        Some(recipe)
    }

    /// Appends the step of a word of this shape. False if that has to be decoded after all.
    #[inline]
    pub fn append(&self, steps: &mut Vec<Step>, word: Word) -> bool {
        let step = steps.push_mut(self.step.clone());
        step.set_registers(Registers {
            reads: RegisterRanges::of_spans(&self.reads, word),
            writes: RegisterRanges::of_spans(&self.writes, word),
        });
        let is_made = self.fill(step, word).is_some();
        if !is_made {
            steps.pop();
        }
        is_made
    }

    #[inline]
    fn fill(&self, step: &mut Step, word: Word) -> Option<()> {
        for &(hole, number) in &self.holes {
            let number = number.of(word);
            let slot = number as Slot;
            match (hole, &mut step.operation) {
                (Hole::Guard, _) => step.guard.slot = slot,
                (Hole::Flag(at), _) => step.flags[usize::from(at)] = slot,
                (Hole::Condition(at), _) => step.conditions[usize::from(at)].slot = slot,
                (Hole::Input(at), _) => match &mut step.inputs[usize::from(at)].place {
                    Place::Slot(own) => *own = slot,
                    Place::Constant { offset, .. } => *offset = number as u32,
                    place => *place = Place::Literal([number as u32, (number >> 32) as u32]),
                },
                (Hole::UniformResults, _) => step.results = slot..slot + step.results.len() as Slot,
                (Hole::Base(at), Operation::Memory { sites, .. }) => {
                    sites[usize::from(at)].as_mut()?.base = Some(slot);
                }
                (Hole::Uniform(at), Operation::Memory { sites, .. }) => {
                    sites[usize::from(at)].as_mut()?.uniform = Some(slot);
                }
                (Hole::Offset(at), Operation::Memory { sites, .. }) => {
                    sites[usize::from(at)].as_mut()?.offset = number as u32;
                }
                (Hole::PlainUniform, _) if slot <= LAST_PLAIN_UNIFORM => {}
                _ => return None,
            }
        }
        Some(())
    }

    fn add_slot(&mut self, hole: Hole, slot: Slot, field: Option<Number>) {
        let first = match slot {
            ALWAYS => return,
            ..ALWAYS => 0,
            UNIFORM_PREDICATES..UNIFORMS => UNIFORM_PREDICATES,
            UNIFORMS..REGISTERS => UNIFORMS,
            REGISTERS.. => REGISTERS,
        };
        (self.holes).extend(field.map(|field| (hole, field.plus(first.cast_signed()))));
    }

    fn add_literal(&mut self, hole: Hole, field: Option<Number>) {
        let long = field.filter(|field| field.is_long());
        self.holes.extend(long.map(|field| (hole, field)));
    }

    fn add_limit(&mut self, name: u8, field: Option<Number>) {
        let slot = field.map(|field| field.plus(UNIFORMS.cast_signed()));
        let may_pass = |slot: &Number| slot.greatest().0 > LAST_PLAIN_UNIFORM.into();
        let slot = slot.filter(|slot| name != RZ && may_pass(slot));
        self.holes.extend(slot.map(|it| (Hole::PlainUniform, it)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sass::for_twins;

    #[test]
    fn a_recipe_gives_what_decoding_does() {
        let mut compared = 0;
        for_twins(|sm, words| {
            let bytes = words.map(|word| word.0.to_le_bytes());
            let code = Code::encoded(bytes.as_flattened(), sm).unwrap();
            let (Some(recipe), Some(registers)) = (Recipe::new(&code, 0), code.registers(1)) else {
                return;
            };
            let (twin, mut steps) = (code.instruction(1).unwrap(), Vec::new());
            // Decoding keeps no payload of a NaN.
            if recipe.append(&mut steps, words[1]) && !twin.to_string().contains("NAN") {
                let decoded = lower(&twin, registers);
                assert_eq!(format!("{:?}", steps[0]), format!("{decoded:?}"), "{twin}");
                compared += 1;
            }
        });
        assert!(compared > 5_000, "{compared}");
    }
}
