//! Finds the narrow loads of one thread that a wider one could replace.

use super::operation::{Category, Detail, Idiom, Operation};
use crate::analysis::{Cfg, Loops};
use crate::sass::{Address, Code, Guard, Value};

/// A load looks no further back, so that a long block takes linear time.
const MOST_REMEMBERED: usize = 64;

struct Load {
    index: usize,
    guard: Option<Guard>,
    width: u16,
    address: Address,
}

impl Load {
    fn at(code: &Code, index: usize, operation: &Operation) -> Option<Self> {
        let width = narrow_width(operation)?;
        let instruction = code.instruction(index)?;
        let address = instruction.operands.iter().find_map(|it| match it.value {
            Value::Memory { address, .. } => Some(address),
            _ => None,
        })?;
        Some(Self {
            index,
            guard: instruction.guard,
            width,
            address,
        })
    }

    fn is_beside(&self, other: &Self) -> bool {
        let rest = |it: &Self| (it.guard, it.width, it.address.base, it.address.uniform);
        rest(self) == rest(other)
            && self.address.offset.abs_diff(other.address.offset) == u64::from(self.width)
    }
}

fn narrow_width(operation: &Operation) -> Option<u16> {
    let is_plain =
        operation.category == Category::GlobalLoad && operation.detail != Some(Detail::Coherent);
    Some(operation.width?.get()).filter(|&width| is_plain && width <= 2)
}

/// Marks those in loops that share a block and the value of a base register, and whose offsets follow each other.
pub fn mark(operations: &mut [Operation], code: &Code, cfg: &Cfg, loops: &Loops) {
    for (number, block) in cfg.blocks().iter().enumerate() {
        let narrow = (operations[block.instructions.clone()].iter()).filter_map(narrow_width);
        if loops.innermost(number).is_none() || narrow.count() < 2 {
            continue;
        }
        let mut earlier = Vec::<Load>::new();
        for index in block.instructions.clone() {
            if let Some(load) = Load::at(code, index, &operations[index]) {
                for other in earlier.iter().filter(|it| it.is_beside(&load)) {
                    operations[other.index].idiom = Some(Idiom::AdjacentLoad);
                    operations[index].idiom = Some(Idiom::AdjacentLoad);
                }
                if earlier.len() == MOST_REMEMBERED {
                    earlier.remove(0);
                }
                earlier.push(load);
            }
            if earlier.is_empty() {
                continue;
            }
            for written in code.registers(index).iter().flat_map(|it| it.writes.iter()) {
                earlier.retain(|it| it.address.base != Some(written));
            }
        }
    }
}
