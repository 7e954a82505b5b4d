//! From an instruction to its [`Step`].

mod integer;
mod memory;
mod recipe;

pub use recipe::Recipe;

use super::step::{
    ALWAYS, Condition, Operation, Place, REGISTERS, Slot, Source, Step, UNIFORM_PREDICATES,
    UNIFORMS,
};
use super::value::Cause;
use crate::sass::{Address, Class, Instruction, Operand, PT, RZ, Registers, Value};

pub fn lower(instruction: &Instruction, registers: Registers) -> Step {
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
    if let Some(first) = outputs
        .iter()
        .find_map(|operand| slot(operand.value).filter(|&slot| slot < REGISTERS))
    {
        step.results = first..(first + uniform_words(instruction)).min(REGISTERS);
    }
    step.set_registers(registers);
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
fn results_and_sources(instruction: &Instruction) -> (&[Operand], &[Operand]) {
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

fn uniform_words(instruction: &Instruction) -> Slot {
    let is_pair = instruction
        .modifiers
        .iter()
        .any(|name| name.ends_with("64") || *name == "WIDE");
    match instruction.opcode {
        "ULDC" | "LDCU" => instruction.width().unwrap_or(4).div_ceil(4) as Slot,
        "CS2UR" => 2 - Slot::from(instruction.has("32")),
        "USHF" => 1,
        _ => 1 + Slot::from(is_pair),
    }
}

fn predicate_slot(index: u8, uniform: bool) -> Slot {
    match index {
        PT.. => ALWAYS,
        _ => Slot::from(index) + if uniform { UNIFORM_PREDICATES } else { 0 },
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

fn slot(value: Value) -> Option<Slot> {
    match value {
        Value::Register(index) if index != RZ => Some(REGISTERS + Slot::from(index)),
        Value::Uniform(index) => {
            Some(UNIFORMS + Slot::from(index)).filter(|&slot| slot < REGISTERS)
        }
        _ => None,
    }
}

fn source(operand: &Operand) -> Option<Source> {
    let place = match operand.value {
        Value::Register(RZ) | Value::Uniform(RZ) | Value::Name("SRZ") => Source::ZERO.place,
        Value::Register(_) | Value::Uniform(_) => {
            slot(operand.value).map_or(Place::Uniform(!0), Place::Slot)
        }
        Value::Integer(number) => Place::Literal([number as u32, (number >> 32) as u32]),
        Value::Float(float) => Place::Literal([(float.get() as f32).to_bits(), 0]),
        Value::Constant { bank, address } if is_fixed(address) => Place::Constant {
            bank,
            offset: address.offset as u32,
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
        "SR_CTAID.X" => Place::Uniform(!0 >> 1),
        "SR_CTAID.Y" | "SR_CTAID.Z" => Place::Uniform(0xffff),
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
        ("HFMA2", _) if let Some(bits) = packed_constant(instruction) => {
            step.inputs[0] = Source::of(Place::Literal([bits, 0]));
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
            step.results = first..first + Slot::from(PT);
            if instruction.operands.len() < 3 {
                step.inputs[2] = Source::of(Place::Literal([!0; 2]));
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
fn packed_constant(instruction: &Instruction) -> Option<u32> {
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
    (!instruction.has("BF16_V2")).then_some(half_bits(high.get())? << 16 | half_bits(low.get())?)
}

fn half_bits(number: f64) -> Option<u32> {
    // Scaled like this, a half's bits lie 13 places up in a float's, subnormal numbers included.
    let bits = ((number * 2_f64.powi(-112)) as f32).to_bits();
    number
        .is_finite()
        .then_some(bits >> 16 & 0x8000 | bits >> 13 & 0x7fff)
}
