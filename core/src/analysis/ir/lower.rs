//! From an instruction to its [`Step`].

mod general;
mod integer;
mod memory;

pub use general::general_step;

use super::step::Cause;
use super::step::{
    ALWAYS, Condition, Literal, Operation, Place, REGISTERS, Run, Slot, Source, Step,
    UNIFORM_PREDICATES, UNIFORMS,
};
use crate::sass::{Address, Class, Code, Instruction, Name, Operand, PT, RZ, Registers, Value};

/// The step of one instruction alone. `None` if it is unknown.
pub fn particular_step(code: &Code, index: usize) -> Option<Step> {
    let registers = code.registers(index)?;
    if let Some(instruction) = code.instruction(index) {
        return Some(lower(&instruction, registers));
    }
    // Arithmetic with an unknown modifier spoils only its own results.
    let mut step = Step::new(Operation::Unknown(Cause::Unmodelled));
    step.set_registers(registers);
    let sets_predicate = code.predicate_writes(index) != 0;
    (is_plain_arithmetic(code.opcode(index)?) && !sets_predicate).then_some(step)
}

fn lower(instruction: &Instruction, registers: Registers) -> Step {
    let (opcode, class) = opcode_and_class(instruction);
    let mut step = Step::new(Operation::Uniform);
    if let Some(guard) = instruction.guard {
        step.guard = Condition {
            slot: predicate_slot(guard.index, guard.uniform),
            negated: guard.negated,
        };
    }
    let (outputs, operands) = results_and_sources(instruction);
    fill(
        &mut step.flags,
        outputs.iter().filter_map(condition).map(|flag| flag.slot),
    );
    fill(&mut step.conditions, operands.iter().filter_map(condition));
    fill(&mut step.inputs, operands.iter().filter_map(source));
    let is_uniform = |value: &Value| matches!(value, Value::Uniform(_));
    let mut uniforms = outputs.iter().map(|it| it.value).filter(is_uniform);
    if let Some(first) = uniforms.find_map(slot) {
        step.results = Run::new(first, uniform_words(instruction));
    }
    step.set_registers(registers);
    step.is_arithmetic = is_plain_arithmetic(instruction.opcode)
        && step.flags == [ALWAYS; 2]
        && !registers.writes.ranges().is_empty();
    let understood = operands
        .iter()
        .all(|operand| operand.suffix.is_empty() && !operand.absolute);
    step.operation = (integer::operation(instruction, opcode, operands).filter(|_| understood))
        .or_else(|| memory::operation(instruction, opcode, &mut step))
        .unwrap_or_else(|| other_operation(instruction, opcode, class, &mut step));
    if matches!(step.operation, Operation::Add { extended: true }) && opcode != "IADD3" {
        step.conditions[1] = Condition::FALSE;
    }
    step
}

/// Whether its results are loaded data if any of its inputs is.
fn is_plain_arithmetic(opcode: &str) -> bool {
    matches!(
        opcode,
        "FFMA" | "FMUL" | "FADD" | "FSEL" | "DFMA" | "DMUL" | "DADD" | "MUFU"
    ) || matches!(
        opcode,
        "HFMA2" | "HMUL2" | "HADD2" | "HMNMX2" | "HMMA" | "IMMA" | "QMMA"
    ) || matches!(opcode, "PRMT" | "MOV" | "SHF" | "LOP3" | "IMAD" | "IADD3")
        || matches!(opcode, "F2F" | "F2FP" | "F2I" | "I2F" | "I2FP")
}

/// The opcode is that of the general datapath.
fn opcode_and_class(instruction: &Instruction) -> (&'static str, Class) {
    let class = Class::of(instruction.opcode);
    let opcode = match instruction.opcode {
        "ULDC" | "LDCU" => "LDC",
        "S2UR" | "CS2R" | "CS2UR" => "S2R",
        "R2UR" => "MOV",
        opcode if class == Class::Uniform => &opcode[1..],
        opcode => opcode,
    };
    (opcode, class)
}

fn fill<T>(places: &mut [T], values: impl Iterator<Item = T>) {
    places
        .iter_mut()
        .zip(values)
        .for_each(|(place, value)| *place = value);
}

/// Results come first: predicates, at most one register, then predicates again.
pub fn results_and_sources(instruction: &Instruction) -> (&[Operand], &[Operand]) {
    let (opcode, class) = opcode_and_class(instruction);
    let operands = &instruction.operands[..];
    let predicates = |from: usize| from + operands.iter().skip(from).map_while(condition).count();
    let leading = predicates(0);
    let has_register = matches!(
        operands.get(leading).map(|it| it.value),
        Some(Value::Register(_) | Value::Uniform(_))
    );
    let count = match opcode {
        _ if class == Class::Control && opcode != "BMOV" => 0,
        "PLOP3" => 2,
        "VOTE" | "VOTEU" => operands.len().saturating_sub(1),
        "FCHK" => 1,
        _ if opcode.contains("SETP") || !has_register => leading,
        _ => predicates(leading + 1),
    };
    operands.split_at(count.min(operands.len()))
}

fn uniform_words(instruction: &Instruction) -> u8 {
    let is_pair = instruction
        .modifiers
        .iter()
        .any(|name| name.ends_with("64") || *name == "WIDE");
    match instruction.opcode {
        "ULDC" | "LDCU" => instruction.width().unwrap_or(4).div_ceil(4) as u8,
        "CS2UR" => 2 - u8::from(instruction.has("32")),
        "USHF" => 1,
        _ => 1 + u8::from(is_pair),
    }
}

fn predicate_slot(index: u8, uniform: bool) -> Name {
    match index {
        PT.. => ALWAYS,
        _ => Name::fixed(Slot::from(index) + if uniform { UNIFORM_PREDICATES } else { 0 }),
    }
}

fn condition(operand: &Operand) -> Option<Condition> {
    let slot = match operand.value {
        Value::Predicate(index) => predicate_slot(index, false),
        Value::UniformPredicate(index) => predicate_slot(index, true),
        _ => return None,
    };
    Some(Condition {
        slot,
        negated: operand.inverted,
    })
}

fn slot(value: Value) -> Option<Name> {
    Some(Name::fixed(match value {
        Value::Register(RZ) | Value::Uniform(RZ) => return None,
        Value::Register(index) => REGISTERS + Slot::from(index),
        Value::Uniform(index) => UNIFORMS + Slot::from(index) % (REGISTERS - UNIFORMS),
        _ => return None,
    }))
}

fn source(operand: &Operand) -> Option<Source> {
    let place = match operand.value {
        Value::Register(RZ) | Value::Uniform(RZ) | Value::Name("SRZ") => Source::ZERO.place,
        Value::Register(_) | Value::Uniform(_) => Place::Slot(slot(operand.value)?),
        Value::Integer(number) => Source::number(number).place,
        Value::Float(float) => Source::number((float.get() as f32).to_bits().into()).place,
        Value::Constant { bank, address } if is_fixed(address) => Place::Constant {
            bank,
            offset: Literal::fixed(address.offset),
        },
        Value::Name(name) => special(name),
        Value::Predicate(_) | Value::UniformPredicate(_) => return None,
        _ => Place::Uniform(!0),
    };
    Some(Source {
        place,
        negated: operand.negated,
        inverted: operand.inverted,
    })
}

fn is_fixed(address: Address) -> bool {
    address.base.unwrap_or(RZ) == RZ && address.uniform.unwrap_or(RZ) == RZ
}

fn special(name: &str) -> Place {
    match name {
        "SR_TID.X" => Place::ThreadIndex(0),
        "SR_TID.Y" => Place::ThreadIndex(1),
        "SR_TID.Z" => Place::ThreadIndex(2),
        "SR_LANEID" => Place::Lane,
        "SR_LTMASK" => Place::LaneMask(0b001),
        "SR_EQMASK" => Place::LaneMask(0b010),
        "SR_LEMASK" => Place::LaneMask(0b011),
        "SR_GTMASK" => Place::LaneMask(0b100),
        "SR_GEMASK" => Place::LaneMask(0b110),
        "SR_CTAID.X" => Place::BlockIndex(0),
        "SR_CTAID.Y" => Place::BlockIndex(1),
        "SR_CTAID.Z" => Place::BlockIndex(2),
        _ => Place::Uniform(!0),
    }
}

fn other_operation(
    instruction: &Instruction,
    opcode: &str,
    class: Class,
    step: &mut Step,
) -> Operation {
    match (opcode, class) {
        ("HFMA2", _) if let Some([Some(high), Some(low)]) = packed_halves(instruction) => {
            step.set_constant(Literal::fixed((high << 16 | low).into()));
            Operation::Move
        }
        ("R2P" | "R2UP", _) => {
            let first = if opcode == "R2P" {
                0
            } else {
                UNIFORM_PREDICATES
            };
            let byte = instruction
                .operands
                .get(1)
                .and_then(|it| it.suffix.strip_prefix('B')?.parse::<u8>().ok());
            step.results = Run::fixed(first, PT);
            if instruction.operands.len() < 3 {
                step.inputs[2] = Source::number(-1);
            }
            Operation::Unpack {
                first_bit: byte.unwrap_or(0) % 4 * 8,
            }
        }
        ("BRA", _) if instruction.has("DIV") || instruction.has("CONV") => {
            // Warps are taken to be converged, as they are unless the source says otherwise.
            step.conditions[0] = Condition {
                negated: instruction.has("DIV"),
                ..Condition::TRUE
            };
            Operation::Branch
        }
        (_, Class::Control) => Operation::Branch,
        ("REDUX" | "CREDUX" | "B2R", _) | (_, Class::Sync | Class::Uniform) => Operation::Uniform,
        ("P2R", _) => Operation::Unknown(Cause::Choice),
        ("MOVM" | "FSWZADD" | "S2R", _) => Operation::Unknown(Cause::Unmodelled),
        ("LDC", _) => Operation::Pure(Cause::Data),
        (_, Class::Integer | Class::Move | Class::Predicate | Class::Convert | Class::Special)
        | (_, Class::Fp16 | Class::Fp32 | Class::Fp64) => Operation::Pure(Cause::Unmodelled),
        (_, Class::Other) => Operation::Unknown(Cause::Unmodelled),
        _ => Operation::Unknown(Cause::Data),
    }
}

/// The compiler loads any 32 bits as `HFMA2 R0, -RZ, RZ, high, low`, to spare the integer units.
/// Text does not tell the bits of a NaN.
fn packed_halves(instruction: &Instruction) -> Option<[Option<u32>; 2]> {
    let values: Vec<_> = instruction
        .operands
        .iter()
        .map(|operand| operand.value)
        .collect();
    let [
        _,
        Value::Register(RZ),
        Value::Register(RZ),
        Value::Float(high),
        Value::Float(low),
    ] = values[..]
    else {
        return None;
    };
    (instruction.opcode == "HFMA2" && !instruction.has("BF16_V2"))
        .then(|| [high, low].map(|half| half_bits(half.get())))
}

fn half_bits(number: f64) -> Option<u32> {
    // Scaled like this, a half's bits lie 13 places up in a float's, subnormal numbers included.
    let bits = ((number * 2_f64.powi(-112)) as f32).to_bits();
    (!number.is_nan()).then_some(bits >> 16 & 0x8000 | bits >> 13 & 0x7fff)
}
