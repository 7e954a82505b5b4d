//! Loads, stores, atomics and copies.

use super::slot;
use crate::analysis::ir::cost::{Request, Service};
use crate::analysis::ir::step::{
    Condition, Direction, Literal, Operation, Place, Run, STACK, STACK_WORDS, Site, Slot, Source,
    Step,
};
use crate::sass::{Address, Instruction, Name, STACK_POINTER, Value};

pub fn operation(instruction: &Instruction, opcode: &str, step: &mut Step) -> Option<Operation> {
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
    let (first, second) = (addresses.next()?, addresses.next());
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
        offset: Literal::fixed(address.offset),
        request: Request { service, width },
        direction,
        bypasses: instruction.has("BYPASS") && second.is_some(),
    };
    let (service, direction) = match opcode {
        "LDL" | "STL" => return stack_operation(opcode == "STL", first, width, step),
        "ST" | "ATOM" if step.results.count == 0 => return Some(Operation::StackAlias),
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
    let origin = second.map(|address| site(address, Service::Global, Direction::Load));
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
    let words = width.div_ceil(4) as u8;
    if address.base != Some(STACK_POINTER) || address.uniform.is_some() {
        return is_store.then_some(Operation::StackAlias);
    }
    let word = Slot::try_from(address.offset / 4)
        .ok()
        .filter(|&word| word < STACK_WORDS)?;
    let in_frame = Source::of(Place::Slot(Name::fixed(STACK + word)));
    if is_store {
        step.results = Run::fixed(STACK + word, words);
        step.inputs = [step.inputs[1], in_frame, Source::ZERO];
    } else {
        step.inputs[0] = in_frame;
    }
    Some(Operation::Stack {
        is_whole: width >= 4,
    })
}
