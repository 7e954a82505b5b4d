//! The one [`Step`] of all words of a shape: that of the first, with each number replaced by where words hold it.

use super::{condition, lower, packed_halves, results_and_sources, source};
use crate::analysis::ir::step::{
    ALWAYS, Literal, Operation, Place, REGISTERS, Run, Step, UNIFORM_PREDICATES, UNIFORMS,
};
use crate::sass::{Code, Name, Number, Operand, OperandFields, RZ, Span, Value};

/// `None` if the instruction is unknown, or if its numbers decide what kind of step it is.
pub fn general_step(code: &Code, index: usize) -> Option<Step> {
    let (instruction, fields) = (code.instruction(index)?, code.fields(index)?);
    if matches!(instruction.opcode, "LDL" | "STL") {
        return None;
    }
    let word = code.word(index)?;
    let mut step = lower(&instruction, code.registers(index)?);
    let operands = || instruction.operands.iter().zip(&fields.operands);
    let count = results_and_sources(&instruction).0.len();
    let (results, sources) = (|| operands().take(count), || operands().skip(count));
    let is_condition = |it: &(&Operand, _)| condition(it.0).is_some();

    locate(&mut step.guard.slot, Some(Number::GUARD))?;
    for (flag, (_, fields)) in step.flags.iter_mut().zip(results().filter(is_condition)) {
        locate(flag, fields.value)?;
    }
    for (given, (_, fields)) in (step.conditions.iter_mut()).zip(sources().filter(is_condition)) {
        locate(&mut given.slot, fields.value)?;
    }

    let is_named = |span: &&Span| span.1 > 0 && span.first_register(word) != RZ;
    let run = |span: &Span| Run::new(span.name().plus(REGISTERS), span.1);
    step.reads = fields.reads.iter().filter(is_named).map(run).collect();
    match fields.writes.iter().filter(is_named).collect::<Vec<_>>()[..] {
        [span] if !matches!(step.operation, Operation::Unpack { .. }) => step.results = run(span),
        [] if (UNIFORMS..REGISTERS).contains(&step.results.first.of(word)) => {
            let (_, fields) = results().find(|it| matches!(it.0.value, Value::Uniform(_)))?;
            locate(&mut step.results.first, fields.value)?;
        }
        [] => {}
        _ => return None,
    }

    let addresses = operands().filter(|it| matches!(it.0.value, Value::Memory { .. }));
    if let Operation::Memory { sites, .. } = &mut step.operation {
        for (site, (_, fields)) in sites.iter_mut().flatten().zip(addresses) {
            (site.base.iter_mut()).try_for_each(|base| locate(base, fields.base))?;
            (site.uniform.iter_mut()).try_for_each(|name| locate(name, fields.uniform))?;
            locate_literal(&mut site.offset, fields.offset);
        }
    }

    if packed_halves(&instruction).is_some() {
        let bits = fields.operands[4]
            .value?
            .beside(fields.operands[3].value?)?;
        step.set_constant(Literal::InWord(bits));
        return Some(step);
    }
    let reads_inputs = step.operation.reads_inputs();
    let inputs = sources().filter(|it| source(it.0).is_some());
    for (input, (operand, fields)) in step.inputs.iter_mut().zip(inputs) {
        match &mut input.place {
            Place::Slot(name) => locate(name, fields.value)?,
            Place::Literal(_) if reads_inputs && is_narrow_float(operand, fields) => return None,
            Place::Literal(literal) => locate_literal(literal, fields.value),
            Place::Constant { offset, .. } => locate_literal(offset, fields.offset),
            _ => {}
        }
    }
    Some(step)
}

/// Its bits are not those of the `float` that stands for it in a step.
fn is_narrow_float(operand: &Operand, fields: &OperandFields) -> bool {
    matches!(operand.value, Value::Float(_)) && fields.value.is_none_or(|it| it.width() < 32)
}

/// A number that has no field is part of the shape.
fn locate(name: &mut Name, field: Option<Number>) -> Option<()> {
    let Some(field) = field.filter(|_| *name != ALWAYS) else {
        return Some(());
    };
    let field = field.name()?;
    *name = match name.least() {
        ..UNIFORM_PREDICATES => field,
        UNIFORM_PREDICATES..UNIFORMS => field.plus(UNIFORM_PREDICATES),
        UNIFORMS..REGISTERS => field.modulo(REGISTERS - UNIFORMS).plus(UNIFORMS),
        REGISTERS.. => field.plus(REGISTERS),
    };
    Some(())
}

fn locate_literal(literal: &mut Literal, field: Option<Number>) {
    if let Some(field) = field.filter(|field| field.is_long()) {
        *literal = Literal::InWord(field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sass::{Word, for_twins};

    /// The step with all its numbers read, less the inputs that its operation ignores.
    fn describe(mut step: Step, word: Word) -> String {
        let fix = |name: &mut Name| *name = Name::fixed(name.of(word));
        let fix_literal = |it: &mut Literal| *it = Literal::fixed(it.of(word));
        let conditions = step.conditions.iter_mut().chain([&mut step.guard]);
        conditions.for_each(|it| fix(&mut it.slot));
        step.flags.iter_mut().for_each(fix);
        let runs = step.reads.iter_mut().chain([&mut step.results]);
        runs.for_each(|run| fix(&mut run.first));
        for input in &mut step.inputs {
            match (&mut input.place, step.operation) {
                (place, operation) if !operation.reads_inputs() => {
                    *place = Place::Lane;
                }
                (Place::Slot(name), _) => fix(name),
                (Place::Literal(it) | Place::Constant { offset: it, .. }, _) => fix_literal(it),
                _ => {}
            }
        }
        if let Operation::Memory { sites, .. } = &mut step.operation {
            for site in sites.iter_mut().flatten() {
                site.base.iter_mut().chain(&mut site.uniform).for_each(fix);
                fix_literal(&mut site.offset);
            }
        }
        format!("{step:?}")
    }

    #[test]
    fn a_general_step_gives_what_decoding_does() {
        let mut compared = 0;
        for_twins(|sm, words| {
            let bytes = words.map(|word| word.0.to_le_bytes());
            let code = Code::encoded(bytes.as_flattened(), sm).unwrap();
            let (Some(step), Some(registers)) = (general_step(&code, 0), code.registers(1)) else {
                return;
            };
            let twin = code.instruction(1).unwrap();
            let passes_rz = (step.reads.iter().chain([&step.results]))
                .any(|run| run.of(words[1]).end > REGISTERS + u16::from(RZ));
            // Decoding keeps no payload of a NaN.
            if !passes_rz && !twin.to_string().contains("NAN") {
                let decoded = describe(lower(&twin, registers), words[1]);
                assert_eq!(describe(step, words[1]), decoded, "{twin}");
                compared += 1;
            }
        });
        assert!(compared > 5_000, "{compared}");
    }
}
