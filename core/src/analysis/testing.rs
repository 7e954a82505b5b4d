//! A shorthand for small programs: `nop; ?jump 0; exit`. `?` makes a transfer conditional, and targets count instructions.
//! `@!0 r2 w3 p1` reads R2 and writes R3 and P1 unless P0 holds.

use super::registers::{Condition, Effect, RegisterSet};
use super::{Analysis, Cfg, Entry, Links, Results};
use crate::container::{Bytes, fatbin};
use crate::cubin::Cubin;
use crate::sass::{Code, Flow, Instruction, Transfer, Word};

pub fn flows(code: &str) -> Vec<Flow> {
    code.split(';').map(|line| flow(line.trim())).collect()
}

pub fn cfg_of(code: &str) -> Cfg {
    Cfg::new(flows(code), &Links::default())
}

fn flow(line: &str) -> Flow {
    let mut words = line.trim_start_matches('?').split(' ');
    let name = words.next().unwrap();
    let mut target = || 16 * words.next().unwrap().parse::<u32>().unwrap();
    let transfer = match name {
        "jump" => Transfer::Jump(target()),
        "call" => Transfer::Call(target()),
        "switch" => Transfer::IndirectJump,
        "extern" => Transfer::OpaqueCall,
        "ret" => Transfer::Return,
        "exit" => Transfer::Exit,
        "trap" => Transfer::Trap,
        _ => Transfer::Next,
    };
    Flow {
        transfer,
        conditional: line.starts_with('?'),
    }
}

pub fn effects(code: &str) -> Vec<Effect> {
    code.split(';').map(effect).collect()
}

fn effect(line: &str) -> Effect {
    let mut effect = Effect::NONE;
    for word in line.split(' ') {
        let (kind, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        match (kind, number.parse()) {
            ("r", Ok(register)) => effect.reads |= RegisterSet::range(register, 1),
            ("w", Ok(register)) => effect.writes |= RegisterSet::range(register, 1),
            ("p", Ok(predicate)) => effect.predicate_writes |= 1 << predicate,
            ("@" | "@!", Ok(predicate)) => effect.guard = Condition::new(predicate, kind == "@!"),
            _ => {}
        }
    }
    effect
}

/// Analyses a kernel written as SASS, an instruction between semicolons. Targets are byte offsets.
pub fn with_listing<T>(text: &str, analyse: impl FnOnce(&Analysis) -> T) -> T {
    let instructions: Vec<_> = text.split(';').map(Instruction::parse).collect();
    let results = Results::new(Links::default(), Entry::Kernel);
    analyse(&Analysis::resume(
        Code::listed(&instructions, &[], 90),
        results.into(),
    ))
}

/// Flips one bit of real code at a time. Where `cache_key` stays, so must `result`.
pub fn check_cache_key<T: PartialEq>(
    cache_key: fn(&Analysis) -> Option<u128>,
    result: fn(&Analysis) -> T,
) {
    let (mut random, mut alike, mut changed) = (fastrand::Rng::with_seed(3), 0, 0);
    let read = |name| Bytes::from(std::fs::read(format!("../fixtures/{name}")).unwrap());
    let barriers = read("barriers/launched.fatbin");
    let entry = fatbin::parse(&barriers, 0).unwrap().0.remove(0);
    let flows = [
        "flow/sm_75_rdc.cubin",
        "flow/sm_90.cubin",
        "flow/sm_120.cubin",
    ];
    let cubins = flows.map(read).into_iter();
    for (name, bytes) in cubins.chain(entry.payload.unpack(&barriers)).enumerate() {
        let cubin = Cubin::parse(bytes).unwrap();
        let analyse = |bytes: &[u8]| {
            let code = Code::encoded(bytes, cubin.header.target.sm).unwrap();
            let results = Results::new(Links::default(), Entry::Kernel);
            let analysis = Analysis::resume(code, results.into());
            (cache_key(&analysis), result(&analysis))
        };
        let all = cubin.functions.iter().map(|function| cubin.code(function));
        for code in all.filter(|code| code.len() < 200 * Word::SIZE) {
            let before = analyse(code);
            for _ in 0..150 {
                let (mut code, bit) = (code.to_vec(), random.usize(..8 * code.len()));
                code[bit / 8] ^= 1 << (bit % 8);
                let after = analyse(&code);
                assert!(
                    before.0 != after.0 || before.1 == after.1,
                    "cubin {name}, bit {bit}"
                );
                alike += usize::from(before.0 == after.0);
                changed += usize::from(before.1 != after.1);
            }
        }
    }
    assert!(alike > 300 && changed > 50, "{alike} {changed}");
}
