//! PTX as operations: what can be told of a function before ptxas has seen it.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use super::doubles::{Origin, Origins};
use super::operation::{Category, Detail, Kinds, Operation};
use super::{Count, context, count};
use crate::analysis::{Cfg, Links, Loops};
use crate::ptx::Instruction;
use crate::sass::{Flow, Transfer, pc_of};

/// 105615, beyond which `sinf` takes its slow path.
const LARGEST_FAST_ANGLE: &str = "0f47CE4780";
const MOST_REMEMBERED: usize = 1 << 14;

pub fn of_ptx(code: &[Instruction]) -> Vec<Count> {
    let mut operations = classify_all(code);
    let Some(cfg) = graph(code) else {
        return count(&operations, None, &[]);
    };
    let loops = Loops::new(&cfg);
    let kinds = Kinds::of(&operations);
    if kinds.has(Category::Fp64) {
        if code
            .iter()
            .any(|it| it.operands.ends_with(LARGEST_FAST_ANGLE))
        {
            for index in (0..code.len()).filter(|&it| code[it].modifiers.ends_with("f64.s64")) {
                context::mark_argument_reduction(&mut operations, &cfg, index);
            }
        }
        mark_floats_via_doubles(&mut operations, code, &cfg, &loops);
    }
    context::mark(&mut operations, kinds, &cfg, &loops);
    count(&operations, Some((&cfg, &loops)), &[])
}

fn classify_all(code: &[Instruction]) -> Vec<Operation> {
    thread_local!(static BY_MNEMONIC: RefCell<HashMap<u64, Operation>> = RefCell::default());
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let hasher = &*HASHER;
    BY_MNEMONIC.with_borrow_mut(|known| {
        if known.len() > MOST_REMEMBERED {
            known.clear();
        }
        let operation = |it: &Instruction| match &*it.opcode {
            // The only one whose operands matter.
            "cp" => classify(it),
            opcode => *(known.entry(hasher.hash_one((opcode, &*it.modifiers))))
                .or_insert_with(|| classify(it)),
        };
        code.iter().map(operation).collect()
    })
}

/// `None` if a branch is indirect, or its label cannot be found.
fn graph(code: &[Instruction]) -> Option<Cfg> {
    let mut labels = HashMap::<_, Vec<_>>::default();
    for (index, instruction) in code.iter().enumerate() {
        if let Some(label) = &instruction.label {
            labels.entry(&**label).or_default().push(index);
        }
    }
    let flow = |(index, instruction): (usize, &Instruction)| {
        let transfer = match &*instruction.opcode {
            // Inline assembly repeats its labels, each in a scope of its own.
            "bra" => {
                let places = labels.get(&*instruction.operands)?;
                let last_before = places.partition_point(|&at| at < index).saturating_sub(1);
                let nearest = places[last_before..].iter().take(2);
                Transfer::Jump(pc_of(*nearest.min_by_key(|at| at.abs_diff(index))?))
            }
            "brx" => return None,
            "ret" | "exit" => Transfer::Exit,
            "trap" => Transfer::Trap,
            _ => return Some(Flow::default()),
        };
        let conditional = instruction.guard.is_some();
        Some(Flow {
            transfer,
            conditional,
        })
    };
    let flows: Option<Vec<_>> = code.iter().enumerate().map(flow).collect();
    Some(Cfg::new(flows?, &Links::default()))
}

/// The modifiers without their qualifiers: `shared` for `shared::cta`.
fn modifiers<'a>(instruction: &'a Instruction) -> impl DoubleEndedIterator<Item = &'a str> {
    (instruction.modifiers.split('.')).map(|it| it.split_once(':').map_or(it, |(name, _)| name))
}

fn classify(instruction: &Instruction) -> Operation {
    let has = |name| modifiers(instruction).any(|it| it == name);
    let new = Operation::new;
    match &*instruction.opcode {
        "mma" | "wmma" | "wgmma" | "tcgen05" => matrix(instruction),
        "ld" | "ldu" | "st" | "atom" | "red" | "ldmatrix" | "stmatrix" => access(instruction),
        "cp" if has("commit_group") || has("wait_group") || has("wait_all") || has("arrive") => {
            new(Category::Sync)
        }
        "cp" if has("bulk") => new(Category::Tma),
        "cp" => {
            let size = instruction.operands.split(',').nth(2).map(str::trim);
            let bytes = size.and_then(|it| match it.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok(),
                None => it.parse().ok(),
            });
            (new(Category::AsyncCopy).moving(bytes)).with(has("cg").then_some(Detail::Streaming))
        }
        "tex" | "tld4" | "suld" | "sust" | "sured" => new(Category::Texture),
        "ex2" => new(Category::Sfu).with(Detail::Exp),
        "sin" | "cos" | "lg2" | "tanh" | "rsqrt" | "sqrt" | "rcp" | "div" if has("f32") => {
            new(Category::Sfu)
        }
        "cvt" => new(Category::Convert),
        "mov" | "selp" | "prmt" | "cvta" | "movmatrix" => new(Category::Move),
        "shfl" | "redux" => new(Category::Warp).with(Detail::Shuffle),
        "vote" | "match" | "elect" | "activemask" => new(Category::Warp),
        "bar" | "barrier" if !has("warp") => new(Category::Barrier),
        "griddepcontrol" if has("wait") => new(Category::Sync).with(Detail::GridWait),
        "mbarrier" if has("try_wait") || has("test_wait") => new(Category::Sync).with(Detail::Poll),
        "nanosleep" => new(Category::Sync).with(Detail::Poll),
        "bar" | "griddepcontrol" | "mbarrier" | "membar" | "fence" => new(Category::Sync),
        "bra" | "brx" | "call" => new(Category::Branch),
        "ret" | "exit" | "trap" => new(Category::Exit),
        _ => arithmetic(instruction),
    }
}

fn arithmetic(instruction: &Instruction) -> Operation {
    let (category, lanes) = match modifiers(instruction).next_back().unwrap_or_default() {
        "f16" | "bf16" => (Category::Fp16, 1),
        "f16x2" | "bf16x2" => (Category::Fp16, 2),
        "f32" => (Category::Fp32, 1),
        "f32x2" => (Category::Fp32, 2),
        "f64" => (Category::Fp64, 1),
        name if name == "pred" || size(name).is_some() => return Operation::new(Category::Integer),
        _ => return Operation::new(Category::Other),
    };
    let operation = Operation::new(category);
    let operation = match &*instruction.opcode {
        "fma" | "mad" => operation.with(Detail::Fma).doing(2 * lanes),
        "add" | "sub" | "mul" => operation.doing(lanes),
        "min" | "max" => operation.with(Detail::Max),
        _ => operation,
    };
    match (category, lanes) {
        (Category::Fp16, 1) => operation.with(Detail::Scalar),
        _ => operation,
    }
}

fn matrix(instruction: &Instruction) -> Operation {
    let shape = modifiers(instruction).find_map(|it| {
        let mut sides = it
            .strip_prefix('m')?
            .split(['n', 'k'])
            .map(|side| side.parse().ok());
        Some([sides.next()??, sides.next()??, sides.next()??])
    });
    let is_fp8 = (instruction.modifiers.split('.'))
        .any(|it| matches!(it, "e4m3" | "e5m2" | "kind::f8f6f4" | "kind::mxf8f6f4"));
    match (&*instruction.opcode, modifiers(instruction).next()) {
        ("mma", _) | (_, Some("mma")) => Operation::matrix_product(shape, false, is_fp8),
        (_, Some("mma_async")) => Operation::matrix_product(shape, true, is_fp8),
        // The bytes of a fragment depend on its shape, its type and the architecture.
        ("wmma", _) => access(instruction).moving(None),
        (_, Some("ld" | "st" | "cp")) => Operation::new(Category::Move),
        _ => Operation::new(Category::Sync),
    }
}

fn access(instruction: &Instruction) -> Operation {
    let find = |names: &[&str]| modifiers(instruction).find(|it| names.contains(it));
    let opcode = &*instruction.opcode;
    let space = find(&["global", "shared", "local", "const", "param"]);
    let space = space.or(opcode.ends_with("matrix").then_some("shared"));
    let is_store = opcode.starts_with("st") || find(&["store"]).is_some();
    let is_atomic = matches!(opcode, "atom" | "red");
    let category = match (space, is_store) {
        (Some("param"), true) => return Operation::new(Category::Move),
        (Some("const" | "param"), _) => return Operation::new(Category::Constant),
        (Some("shared"), _) if is_atomic => Category::SharedAtomic,
        _ if is_atomic => Category::GlobalAtomic,
        (Some("shared"), false) => Category::SharedLoad,
        (Some("shared"), true) => Category::SharedStore,
        (Some("local"), false) => Category::LocalLoad,
        (Some("local"), true) => Category::LocalStore,
        (_, false) => Category::GlobalLoad,
        (_, true) => Category::GlobalStore,
    };
    let policy = modifiers(instruction).find_map(|it| match it {
        "nc" => Some(Detail::ReadOnly),
        "cs" | "lu" => Some(Detail::Streaming),
        "cg" | "cv" | "volatile" | "relaxed" | "acquire" | "release" => Some(Detail::Coherent),
        _ => None,
    });
    let detail = match space {
        None => Some(Detail::Generic),
        Some("global") if !is_atomic => policy,
        _ => None,
    };
    let lanes =
        modifiers(instruction).find_map(|it| it.strip_prefix(['v', 'x'])?.parse::<u8>().ok());
    let lane = match opcode.ends_with("matrix") {
        true => Some(4),
        false => modifiers(instruction).find_map(size),
    };
    let bytes = lane.map(|bytes| bytes * u32::from(lanes.unwrap_or(1)));
    Operation::new(category).with(detail).moving(bytes)
}

/// The bytes of a type such as `u8` or `bf16x2`.
fn size(name: &str) -> Option<u32> {
    let name = name
        .strip_prefix("bf")
        .or(name.strip_prefix(['b', 'u', 's', 'f']))?;
    let (bits, lanes) = name.split_once('x').unwrap_or((name, "1"));
    Some(u32::from(bits.parse::<u8>().ok()?) / 8 * u32::from(lanes.parse::<u8>().ok()?))
}

fn is_widening(instruction: &Instruction) -> bool {
    instruction.opcode == "cvt" && instruction.modifiers.ends_with("f64.f32")
}

fn mark_floats_via_doubles(
    operations: &mut [Operation],
    code: &[Instruction],
    cfg: &Cfg,
    loops: &Loops,
) {
    if !code.iter().any(is_widening) {
        return;
    }
    let mut origins = Origins::new();
    for (number, block) in cfg.blocks().iter().enumerate() {
        origins.enter(loops.innermost(number));
        for index in block.instructions.clone() {
            let instruction = &code[index];
            if !instruction.modifiers.contains("f64") {
                continue;
            }
            let mut operands = instruction.operands.split(',').map(str::trim);
            let result = operands.next().unwrap_or_default();
            let mut sources = operands.filter_map(|operand| match operand {
                "0d0000000000000000" => None,
                _ if operand.starts_with("0d") => Some(Origin::Constant),
                _ => Some(origins.get(&operand)),
            });
            let origin = match &*instruction.opcode {
                _ if is_widening(instruction) => Origin::Widened,
                "cvt" | "setp" => {
                    Origin::of_arithmetic(index, sources).narrow(operations);
                    Origin::Other
                }
                "mov" => sources.next().unwrap_or(Origin::Other),
                _ if operations[index].category == Category::Constant => Origin::Constant,
                _ => Origin::of_arithmetic(index, sources),
            };
            origins.set(result, origin);
        }
    }
}
