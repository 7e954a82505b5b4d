//! A shorthand for small programs: `nop; ?jump 0; exit`. `?` makes a transfer conditional, and targets count instructions.
//! `@!0 r2 w3 p1` reads R2 and writes R3 and P1 unless P0 holds.

use super::registers::{Condition, Effect, RegisterSet};
use super::{Analysis, Cfg, Entry, Links, Results};
use crate::sass::{Code, Flow, Instruction, Transfer};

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
