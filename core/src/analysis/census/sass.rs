//! SASS as operations. Operands cost the most to decode, so they are read only where they matter.

use std::cell::RefCell;

use super::doubles::{Origin, Origins, edits_bits};
use super::operation::{Category, Detail, Idiom, Kinds, Operation, Role};
use super::{Count, adjacent, context, count};
use crate::analysis::{Analysis, Cfg, Loops};
use crate::sass::{
    ByShape, Class, Code, Instruction, Operand, RZ, STACK_POINTER, Space, Value, index_of, pc_of,
};

/// Beyond this, `sinf` takes its slow path.
const LARGEST_FAST_ANGLE: f64 = 105_615.0;

/// `spills` are addresses. `is_own` says whether the subroutine at an address is the author's, and
/// not one that the compiler adds for the hard cases of a division or a root. `runs` is empty, or
/// says how often a warp ran each instruction.
pub fn of_sass(
    analysis: &Analysis,
    spills: impl Iterator<Item = u32>,
    is_own: impl Fn(u32) -> bool,
    runs: &[f32],
) -> Vec<Count> {
    let code = &analysis.code;
    thread_local!(static OPERATIONS: RefCell<ByShape<Operation>> = RefCell::default());
    let unknown = Operation::new(Category::Unknown).doing(None);
    let mut operations = analysis.by_shape(&OPERATIONS, |index| {
        classify(code, index).unwrap_or(unknown)
    });
    for pc in spills {
        if let Some(operation) = operations.get_mut(index_of(pc)) {
            operation.idiom = Some(Idiom::Spill);
        }
    }
    let kinds = Kinds::of(&operations);
    if kinds.has(Category::LocalLoad) || kinds.has(Category::LocalStore) {
        mark_indexed_locals(&mut operations, code);
    }
    if kinds.has_detail(Detail::Wgmma) {
        mark_lone_wgmmas(&mut operations, code);
    }
    let Ok((cfg, loops)) = analysis.loops() else {
        return count(&operations[..code.unpadded_len()], None, runs);
    };
    mark_compilers_routines(&mut operations, cfg, is_own);
    adjacent::mark(&mut operations, code, cfg, loops);
    if kinds.has(Category::Fp64) {
        mark_argument_reductions(&mut operations, code, cfg);
        mark_floats_via_doubles(&mut operations, code, cfg, loops);
    }
    context::mark(&mut operations, kinds, cfg, loops);
    count(&operations, Some((cfg, loops)), runs)
}

fn classify(code: &Code, index: usize) -> Option<Operation> {
    let opcode = code.opcode(index)?;
    let new = Operation::new;
    Some(match Class::of(opcode) {
        Class::Integer if opcode == "IMAD" && code.mnemonic(index)?.modifiers.has("MOV") => {
            new(Category::Move)
        }
        Class::Integer | Class::Uniform | Class::Predicate => new(Category::Integer),
        Class::Fp32 => arithmetic(Category::Fp32, opcode),
        Class::Fp64 => arithmetic(Category::Fp64, opcode),
        Class::Fp16 => half(&*code.instruction(index)?),
        Class::Special => {
            let is_exp = code.mnemonic(index)?.modifiers.has("EX2");
            new(Category::Sfu).with(is_exp.then_some(Detail::Exp))
        }
        Class::Convert => new(Category::Convert),
        Class::Move => new(Category::Move),
        Class::Tensor => {
            let shape = code
                .mnemonic(index)?
                .modifiers
                .iter()
                .find_map(|it| shape(it));
            let is_fp8 = matches!(opcode, "QMMA" | "QGMMA" | "UTCQMMA");
            Operation::matrix_product(shape, opcode.ends_with("GMMA"), is_fp8)
        }
        class @ (Class::Load | Class::Store | Class::Atomic | Class::Copy) => {
            access(code, index, opcode, class)?
        }
        Class::Texture => new(Category::Texture),
        Class::Warp => {
            let moves_data = matches!(opcode, "SHFL" | "REDUX" | "CREDUX");
            new(Category::Warp).with(moves_data.then_some(Detail::Shuffle))
        }
        Class::Sync | Class::Control => match opcode {
            "BAR" | "UCGABAR_WAIT" => new(Category::Barrier),
            "ACQBULK" => new(Category::Sync).with(Detail::GridWait),
            "NANOSLEEP" => new(Category::Sync).with(Detail::Poll),
            "SYNCS" if code.mnemonic(index)?.modifiers.has("PHASECHK") => {
                new(Category::Sync).with(Detail::Poll)
            }
            "BSSY" => new(Category::Sync).with(Detail::Diverge),
            "BRA" | "BRX" | "BRXU" | "JMP" | "JMX" | "JMXU" | "CALL" | "RET" => {
                new(Category::Branch)
            }
            "EXIT" | "KILL" | "BPT" => new(Category::Exit),
            _ => new(Category::Sync),
        },
        Class::Nop | Class::Other => new(Category::Other),
    })
}

/// The letter before the operation names the type, and a 2 after it a pair.
fn arithmetic(category: Category, opcode: &str) -> Operation {
    let (name, lanes) = opcode
        .strip_suffix('2')
        .map_or((opcode, 1), |name| (name, 2));
    let operation = Operation::new(category);
    match name.trim_start_matches("FH").trim_start_matches(['H', 'D']) {
        "FMA" | "FFMA" => operation.with(Detail::Fma).doing(2 * lanes),
        "ADD" | "MUL" | "FADD" | "FMUL" => operation.doing(lanes),
        "MNMX" | "FMNMX" | "FMNMX3" => operation.with(Detail::Max),
        _ => operation,
    }
}

/// The half-precision unit also converts, and loads constants.
fn half(instruction: &Instruction) -> Operation {
    let is_read = |it: &&Operand| matches!(it.value, Value::Register(number) if number != RZ);
    let mut sources = instruction
        .operands
        .iter()
        .skip(1)
        .filter(is_read)
        .peekable();
    let operation = arithmetic(Category::Fp16, instruction.opcode);
    if instruction.has("F32") {
        Operation::new(Category::Convert)
    } else if sources.peek().is_none() {
        Operation::new(Category::Move)
    } else if sources.all(|it| matches!(it.suffix, "H0_H0" | "H1_H1")) {
        (operation.with(Detail::Scalar)).doing(operation.flops.map(|flops| flops / 2))
    } else {
        operation
    }
}

/// `64x128x16`, or run together as `16816` and `884`.
fn shape(modifier: &str) -> Option<[u16; 3]> {
    if modifier.contains('x') {
        let mut sides = modifier.split('x').map(|side| side.parse().ok());
        return Some([sides.next()??, sides.next()??, sides.next()??]);
    }
    [("168", 16), ("88", 8)]
        .into_iter()
        .find_map(|(prefix, m)| Some([m, 8, modifier.strip_prefix(prefix)?.parse().ok()?]))
}

fn access(code: &Code, index: usize, opcode: &str, class: Class) -> Option<Operation> {
    let space = Space::of(opcode);
    let category = match (space, class) {
        (Some(Space::Constant), _) => return Some(Operation::new(Category::Constant)),
        (Some(Space::Global), Class::Copy) if opcode == "LDGSTS" => Category::AsyncCopy,
        (Some(Space::Global), Class::Copy) => Category::Tma,
        (Some(Space::Global | Space::Generic), Class::Load) => Category::GlobalLoad,
        (Some(Space::Global | Space::Generic), Class::Store) => Category::GlobalStore,
        (Some(Space::Global | Space::Generic), _) => Category::GlobalAtomic,
        (Some(Space::Shared), Class::Load) => Category::SharedLoad,
        (Some(Space::Shared), Class::Store) => Category::SharedStore,
        (Some(Space::Shared), _) => Category::SharedAtomic,
        (Some(Space::Local), Class::Load) => Category::LocalLoad,
        (Some(Space::Local), _) => Category::LocalStore,
        _ => return Some(Operation::new(Category::Move)),
    };
    let mnemonic = code.mnemonic(index)?;
    let policy = mnemonic.modifiers.iter().find_map(|&it| match it {
        "CONSTANT" => Some(Detail::ReadOnly),
        "EF" | "NA" | "LU" | "BYPASS" => Some(Detail::Streaming),
        "STRONG" | "MMIO" => Some(Detail::Coherent),
        _ => None,
    });
    let detail = match space {
        Some(Space::Generic) => Some(Detail::Generic),
        Some(Space::Global) if class != Class::Atomic => policy,
        _ => None,
    };
    Some(
        Operation::new(category)
            .with(detail)
            .moving(mnemonic.width()),
    )
}

/// A local variable at a known place is addressed from the stack pointer alone.
fn mark_indexed_locals(operations: &mut [Operation], code: &Code) {
    let is_computed = |operand: &Operand| match operand.value {
        Value::Memory { address, .. } => {
            address
                .base
                .is_some_and(|it| ![STACK_POINTER, RZ].contains(&it))
                || address.uniform.is_some_and(|it| it != RZ)
        }
        _ => false,
    };
    for (index, operation) in operations.iter_mut().enumerate() {
        if matches!(
            operation.category,
            Category::LocalLoad | Category::LocalStore
        ) && operation.idiom.is_none()
            && (code.instruction(index)).is_some_and(|it| it.operands.iter().any(is_computed))
        {
            operation.idiom = Some(Idiom::IndexedLocal);
        }
    }
}

/// Marks each wgmma that has a fence of its own before it, and a wait for all of them after it.
fn mark_lone_wgmmas(operations: &mut [Operation], code: &Code) {
    let mut group = Vec::new();
    for index in 0..operations.len() {
        if operations[index].detail == Some(Detail::Wgmma) {
            group.push(index);
        } else if !group.is_empty()
            && code.opcode(index) == Some("WARPGROUP")
            && let Some(wait) = code.instruction(index).filter(|it| it.has("DEPBAR"))
        {
            let waits_for_all =
                (wait.operands.last()).is_some_and(|it| it.value == Value::Integer(0));
            if let (&[only], true) = (&group[..], waits_for_all) {
                operations[only].idiom = Some(Idiom::LoneWgmma);
            }
            group.clear();
        }
    }
}

fn mark_compilers_routines(operations: &mut [Operation], cfg: &Cfg, is_own: impl Fn(u32) -> bool) {
    let start = |block: usize| pc_of(cfg.blocks()[block].instructions.start);
    let foreign: Vec<_> = (cfg.entries().iter().copied())
        .filter(|&entry| entry > 0 && !is_own(start(entry)))
        .collect();
    for (number, block) in cfg.blocks().iter().enumerate() {
        if cfg.routine(number).is_some_and(|it| foreign.contains(&it)) {
            (operations[block.instructions.clone()].iter_mut())
                .for_each(|it| it.role = Role::SlowPath);
        }
    }
}

fn mark_argument_reductions(operations: &mut [Operation], code: &Code, cfg: &Cfg) {
    let all = |opcode| {
        (0..code.len())
            .filter(move |&index| code.opcode(index) == Some(opcode))
            .filter_map(|index| Some((index, code.instruction(index)?)))
    };
    let is_limit = |it: &Operand| it.value == Value::Float(LARGEST_FAST_ANGLE.into());
    let converts = all("I2F").filter(|(_, it)| it.has("F64") && it.has("S64"));
    let conversions: Vec<_> = converts.map(|(index, _)| index).collect();
    if !conversions.is_empty() && all("FSETP").any(|(_, it)| it.operands.iter().any(is_limit)) {
        for index in conversions {
            context::mark_argument_reduction(operations, cfg, index);
        }
    }
}

/// A double is followed by its high register, which is all that some instructions read or write.
fn mark_floats_via_doubles(operations: &mut [Operation], code: &Code, cfg: &Cfg, loops: &Loops) {
    let widens = |index: usize| {
        operations[index].category == Category::Convert
            && (code.mnemonic(index)).is_some_and(|it| is_widening(it.opcode, &it.modifiers))
    };
    if !(0..operations.len()).any(widens) {
        return;
    }
    let mut origins = Origins::new();
    for (number, block) in cfg.blocks().iter().enumerate() {
        origins.enter(loops.innermost(number));
        for index in block.instructions.clone() {
            let origin = follow(operations, code, index, &origins).unwrap_or(Origin::Other);
            for register in code.registers(index).iter().flat_map(|it| it.writes.iter()) {
                origins.set(register, origin);
            }
        }
    }
}

fn is_widening(opcode: &str, modifiers: &[&str]) -> bool {
    let types = modifiers.iter().filter(|it| matches!(**it, "F32" | "F64"));
    opcode == "F2F" && types.eq(&["F64", "F32"])
}

/// The origin of what the instruction writes.
fn follow(
    operations: &mut [Operation],
    code: &Code,
    index: usize,
    origins: &Origins<u8>,
) -> Option<Origin> {
    let category = operations[index].category;
    match category {
        Category::Constant => return Some(Origin::Constant),
        Category::Fp64 | Category::Convert | Category::Move | Category::Sfu => {}
        _ if code.opcode(index).is_some_and(edits_bits) => {}
        _ => return None,
    }
    let instruction = code.instruction(index)?;
    let sources = |high: u8| {
        let origin = move |operand: &Operand| match operand.value {
            Value::Register(RZ) | Value::Predicate(_) => None,
            Value::Register(number) => Some(origins.get(&number.saturating_add(high))),
            Value::Name(_) => Some(Origin::Other),
            _ => Some(Origin::Constant),
        };
        instruction.operands.iter().skip(1).filter_map(origin)
    };
    match instruction.opcode {
        opcode if is_widening(opcode, &instruction.modifiers) => return Some(Origin::Widened),
        "F2F" | "F2I" if instruction.has("F64") => sources(1).next()?.narrow(operations),
        "DSETP" => Origin::of_arithmetic(index, sources(1)).narrow(operations),
        _ if category == Category::Fp64 => return Some(Origin::of_arithmetic(index, sources(1))),
        opcode if edits_bits(opcode) && sources(0).any(|it| matches!(it, Origin::Mixed(_))) => {
            return sources(0).find(|it| matches!(it, Origin::Mixed(_)));
        }
        "MOV" | "IMAD" | "HFMA2" | "MUFU" if category != Category::Integer => {
            return sources(0).next();
        }
        _ => {}
    }
    None
}
