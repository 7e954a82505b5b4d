//! From an instruction to its [`Step`].

use super::cost::{Request, Service};
use super::scalar::Scalar;
use super::step::{
    ALWAYS, Condition, Direction, Funnel, Operation, Place, REGISTERS, Relation, STACK,
    STACK_WORDS, Shuffle, Site, Slot, Source, Step, UNIFORM_PREDICATES, UNIFORMS,
};
use super::value::Cause;
use crate::sass::{Address, Class, Instruction, Operand, PT, RZ, Registers, Value};

const STACK_POINTER: u8 = 1;

pub fn lower(instruction: &Instruction, registers: Registers) -> Step {
    let class = Class::of(instruction.opcode);
    let opcode = match instruction.opcode {
        "ULDC" | "LDCU" => "LDC",
        "S2UR" | "CS2R" | "CS2UR" => "S2R",
        "R2UR" => "MOV",
        opcode if class == Class::Uniform => &opcode[1..],
        opcode => opcode,
    };
    let mut step = Step::new(Operation::Uniform);
    step.reads = registers.reads;
    if let Some(guard) = instruction.guard {
        step.guard = Condition {
            slot: predicate_slot(guard.index, guard.uniform),
            negated: guard.negated,
        };
    }
    let (outputs, operands) =
        instruction
            .operands
            .split_at(output_count(instruction, opcode, class));
    fill(
        &mut step.flags,
        outputs.iter().filter_map(condition).map(|flag| flag.slot),
    );
    fill(&mut step.conditions, operands.iter().filter_map(condition));
    fill(&mut step.inputs, operands.iter().filter_map(source));
    let written = registers.writes.ranges().iter();
    if let (Some(first), Some(end)) = (
        written.clone().map(|r| r.first).min(),
        written.map(|r| r.first + r.count).max(),
    ) {
        step.results = REGISTERS + Slot::from(first)..REGISTERS + Slot::from(end);
    } else if let Some(first) = outputs
        .iter()
        .find_map(|operand| slot(operand.value).filter(|&slot| slot < REGISTERS))
    {
        step.results = first..(first + uniform_words(instruction)).min(REGISTERS);
    }
    let understood = operands
        .iter()
        .all(|operand| operand.suffix.is_empty() && !operand.absolute);
    step.operation = (integer_operation(instruction, opcode, operands).filter(|_| understood))
        .or_else(|| memory_operation(instruction, opcode, &mut step))
        .unwrap_or_else(|| other_operation(instruction, opcode, class, &mut step));
    if matches!(step.operation, Operation::Add { extended: true }) && opcode != "IADD3" {
        step.conditions[1] = Condition::FALSE;
    }
    step
}

fn fill<T>(places: &mut [T], values: impl Iterator<Item = T>) {
    places
        .iter_mut()
        .zip(values)
        .for_each(|(place, value)| *place = value);
}

/// Results come first: predicates, at most one register, then predicates again.
fn output_count(instruction: &Instruction, opcode: &str, class: Class) -> usize {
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
    count.min(operands.len())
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

/// `opcode` is without the `U` of the uniform datapath.
fn integer_operation(
    instruction: &Instruction,
    opcode: &str,
    operands: &[Operand],
) -> Option<Operation> {
    let has = |modifier| instruction.has(modifier);
    let only = |allowed: &[&str]| {
        instruction
            .modifiers
            .iter()
            .all(|name| allowed.contains(name))
    };
    let literal = |from_end| match operands
        .iter()
        .rev()
        .filter(|it| condition(it).is_none())
        .nth(from_end)?
        .value
    {
        Value::Integer(number) => Some(number as u8),
        _ => None,
    };
    let inputs = operands.iter().filter_map(source).count();
    let (signed, high, extended) = (!has("U32") && !has("U64"), has("HI"), has("X"));
    let is_fixed_constant = || {
        matches!(operands.first()?.value, Value::Constant { address, .. } if is_fixed(address))
            .then_some(())
    };
    Some(match opcode {
        "MOV" if inputs == 1 => Operation::Move,
        "S2R" if operands.first()?.value != Value::Name("SR_TID") => Operation::Move,
        "LDC" if instruction.width()? >= 4 => is_fixed_constant().map(|()| Operation::Move)?,
        "IADD3" | "IADD" | "VIADD" if only(&["X", "64", "32", "S32", "U32"]) => {
            Operation::Add { extended }
        }
        "IMAD" | "IMUL" if has("WIDE") || high => Operation::MultiplyWide {
            signed,
            high,
            extended,
        },
        "IMAD" if extended => Operation::MultiplyWide {
            signed,
            high: false,
            extended,
        },
        "IMAD" | "IMUL" if !has("64") => Operation::MultiplyAdd,
        "LEA" => Operation::ShiftAdd {
            count: literal(0)? & 31,
            high,
            sign_extended: has("SX32"),
            extended,
        },
        "SHF" => {
            let limit = if has("U64") || has("S64") { 64 } else { 32 };
            Operation::Funnel(Funnel {
                left: has("L"),
                high,
                signed,
                wraps: has("W"),
                limit,
            })
        }
        "LOP3" if inputs == 4 && !has("PAND") => Operation::Logic(literal(0)?),
        "SEL" => Operation::Select,
        "IMNMX" | "VIMNMX" | "VIMNMX3" | "VIADDMNMX" if only(&["S32", "U32", "RELU"]) => {
            Operation::Extreme {
                signed,
                adds: opcode == "VIADDMNMX",
                inputs: inputs as u8,
                at_least_zero: has("RELU"),
            }
        }
        "IABS" => Operation::Absolute,
        "ISETP" => Operation::Compare {
            relation: instruction
                .modifiers
                .iter()
                .find_map(|name| relation(name))?,
            signed,
            wide: has("S64") || has("U64"),
            extended: has("EX"),
            table: if has("OR") {
                0xfc
            } else if has("XOR") {
                0x3c
            } else {
                0xc0
            },
        },
        "PLOP3" if inputs == 2 => Operation::LogicOfConditions([literal(1)?, literal(0)?]),
        "SHFL" => Operation::Shuffle(match *instruction.modifiers.first()? {
            "IDX" => Shuffle::Index,
            "UP" => Shuffle::Up,
            "DOWN" => Shuffle::Down,
            _ => Shuffle::Butterfly,
        }),
        "VOTE" | "VOTEU" => Operation::Vote,
        "ELECT" => Operation::Elect,
        _ if operands.iter().any(|operand| operand.negated) => return None,
        _ => Operation::Scalar(scalar(instruction, opcode)?),
    })
}

fn relation(name: &str) -> Option<Relation> {
    let position = ["LT", "EQ", "LE", "GT", "NE", "GE"]
        .iter()
        .position(|&it| it == name)?;
    Some(position as Relation + 1)
}

fn scalar(instruction: &Instruction, opcode: &str) -> Option<Scalar> {
    Some(match (opcode, &instruction.modifiers[..]) {
        ("PRMT", []) => Scalar::Permute,
        ("POPC", []) => Scalar::CountBits,
        ("BREV", []) => Scalar::ReverseBits,
        ("FLO", ["U32"]) => Scalar::HighestBit,
        ("FLO", ["U32", "SH"]) => Scalar::LeadingZeros,
        ("BMSK", []) => Scalar::BitMask,
        ("SGXT", []) => Scalar::SignExtend,
        ("SGXT", ["U32"]) => Scalar::ZeroExtend,
        ("I2F", [] | ["RP"]) | ("I2FP", ["F32", "S32"]) => Scalar::SignedToFloat,
        ("I2F", ["U32"] | ["U32", "RP"]) | ("I2FP", ["F32", "U32"]) => Scalar::UnsignedToFloat,
        ("F2I", ["TRUNC", "NTZ"] | ["FTZ", "TRUNC", "NTZ"]) => Scalar::FloatToSigned,
        ("F2I", ["U32", "TRUNC", "NTZ"] | ["FTZ", "U32", "TRUNC", "NTZ"]) => {
            Scalar::FloatToUnsigned
        }
        ("MUFU", ["RCP"]) => Scalar::Reciprocal,
        ("FADD", [] | ["FTZ"]) => Scalar::FloatAdd,
        ("FMUL", [] | ["FTZ"]) => Scalar::FloatMultiply,
        ("FFMA", [] | ["FTZ"]) => Scalar::FloatMultiplyAdd,
        _ => return None,
    })
}

fn memory_operation(instruction: &Instruction, opcode: &str, step: &mut Step) -> Option<Operation> {
    let width = instruction
        .width()
        .filter(|width| width.is_power_of_two())?;
    let mut addresses = instruction
        .operands
        .iter()
        .filter_map(|operand| match operand.value {
            Value::Memory { address, .. } => Some(address),
            _ => None,
        });
    let first = addresses.next()?;
    let site = |address: Address, service, direction| Site {
        base: address.base.and_then(|index| slot(Value::Register(index))),
        uniform: address
            .uniform
            .and_then(|index| slot(Value::Uniform(index))),
        scale: address
            .base_suffix
            .strip_prefix('X')
            .and_then(|scale| scale.parse().ok())
            .unwrap_or(1),
        offset: address.offset as u32,
        request: Request { service, width },
        direction,
        bypasses: instruction.has("BYPASS"),
    };
    let (service, direction) = match opcode {
        "LDL" | "STL" => return stack_operation(opcode == "STL", first, width, step),
        "ST" | "ATOM" if step.results.is_empty() => return Some(Operation::StackAlias),
        "LDS" => (Service::SharedLoad, Direction::Load),
        "STS" => (Service::SharedStore, Direction::Store),
        "LDSM" if width <= 16 => (Service::Matrix, Direction::Load),
        "STSM" if width <= 16 => (Service::Matrix, Direction::Store),
        "LDGSTS" => (Service::SharedSerial, Direction::Store),
        "ATOMS" if instruction.has("POPC") => (Service::SharedStore, Direction::Atomic),
        "ATOMS" if instruction.has("CAS") || instruction.has("CAST") => {
            (Service::SharedCompareAndSwap, Direction::Atomic)
        }
        "ATOMS" => (Service::SharedSerial, Direction::Atomic),
        "LDG" => (Service::Global, Direction::Load),
        "STG" => (Service::Global, Direction::Store),
        "ATOMG" | "RED" | "REDG" => (Service::GlobalAtomic, Direction::Atomic),
        _ => return None,
    };
    let origin = addresses
        .next()
        .map(|address| site(address, Service::Global, Direction::Load));
    // The compiler pads asynchronous copies with loads that no lane runs.
    let sites = if step.guard == Condition::FALSE {
        [None; 2]
    } else {
        [Some(site(first, service, direction)), origin]
    };
    Some(Operation::Memory {
        sites,
        broadcasts: matches!(opcode, "LDS" | "LDG"),
    })
}

fn stack_operation(
    is_store: bool,
    address: Address,
    width: u32,
    step: &mut Step,
) -> Option<Operation> {
    let words = width.div_ceil(4) as Slot;
    if address.base != Some(STACK_POINTER) || address.uniform.is_some() {
        return is_store.then_some(Operation::StackAlias);
    }
    let word = Slot::try_from(address.offset / 4)
        .ok()
        .filter(|&word| word < STACK_WORDS)?;
    if is_store {
        step.results = STACK + word..STACK + word + words;
        step.inputs[0] = step.inputs[1];
    } else {
        step.inputs[0] = Source::of(Place::Slot(STACK + word));
    }
    (width >= 4).then_some(Operation::Stack)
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
