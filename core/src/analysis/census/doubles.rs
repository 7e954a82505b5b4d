//! Finds floats that are widened to meet a double constant, and then narrowed or compared: `x * 0.1`.
//!
//! Values are followed in address order and forgotten at the edge of a loop. So a sum that is kept
//! in a double on purpose, or anything computed from a double in memory, is left alone.

use std::hash::Hash;

use foldhash::HashMap;

use super::operation::{Idiom, Operation};

/// Where the value in a register came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A literal or a parameter.
    Constant,
    /// Floats alone.
    Widened,
    /// Floats and constants, which first met in the instruction with this index.
    Mixed(usize),
    Other,
}

impl Origin {
    /// The result of the arithmetic at `index`.
    pub fn of_arithmetic(index: usize, sources: impl Iterator<Item = Self>) -> Self {
        let meet = |a, b| match (a, b) {
            (Self::Other, _) | (_, Self::Other) => Self::Other,
            (Self::Mixed(at), _) | (_, Self::Mixed(at)) => Self::Mixed(at),
            _ if a == b => a,
            _ => Self::Mixed(index),
        };
        sources.reduce(meet).unwrap_or(Self::Other)
    }

    /// Notes that the value leaves double precision.
    pub fn narrow(self, operations: &mut [Operation]) {
        if let Self::Mixed(at) = self {
            operations[at].idiom = Some(Idiom::FloatViaDouble);
        }
    }
}

pub struct Origins<Register> {
    /// With the number of loop edges that were crossed before each was set.
    known: HashMap<Register, (Origin, usize)>,
    edges: usize,
    in_loop: Option<usize>,
}

impl<Register: Hash + Eq> Origins<Register> {
    pub fn new() -> Self {
        let (known, edges, in_loop) = Default::default();
        Self {
            known,
            edges,
            in_loop,
        }
    }

    pub fn enter(&mut self, in_loop: Option<usize>) {
        if std::mem::replace(&mut self.in_loop, in_loop) != in_loop {
            self.edges += 1;
        }
    }

    pub fn get(&self, register: &Register) -> Origin {
        match self.known.get(register) {
            Some(&(origin, edges)) if edges == self.edges || origin == Origin::Constant => origin,
            _ => Origin::Other,
        }
    }

    pub fn set(&mut self, register: Register, origin: Origin) {
        match origin {
            Origin::Other => self.known.remove(&register),
            _ => self.known.insert(register, (origin, self.edges)),
        };
    }
}

/// The opcodes with which `exp`, `tanh` and their kin take a double apart and put it together.
pub fn edits_bits(opcode: &str) -> bool {
    matches!(
        opcode,
        "MOV" | "IMAD" | "LOP3" | "SEL" | "FSEL" | "IADD3" | "VIADD" | "LEA" | "MUFU"
    )
}
