//! Which predicates an instruction may write, one bit for each. To name too many is safe: liveness
//! then only fails to see that two guards are the same.

use super::{Class, Instruction, PT, Value, Word};

pub const ALL: u8 = (1 << PT) - 1;

/// Where an instruction keeps its predicate results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Results {
    None,
    /// In bits 81 to 83.
    One,
    /// There, and in bits 84 to 86.
    Two,
    Unknown,
}

impl Results {
    fn of(opcode: &str) -> Self {
        match (opcode, Class::of(opcode)) {
            ("R2P", _) => Self::Unknown,
            ("DSETP" | "FSETP" | "HSETP2" | "IADD3" | "IMNMX" | "ISETP" | "VIMNMX", _) => Self::Two,
            ("BMSK" | "BREV" | "IABS" | "IDP" | "P2R" | "POPC" | "SGXT" | "SHF", _) => Self::None,
            ("B2R" | "FCHK" | "FMNMX" | "LD" | "LDG" | "LDGMC" | "R2UR", _) => Self::One,
            (_, Class::Predicate) => Self::Two,
            (_, Class::Integer | Class::Atomic | Class::Texture | Class::Warp | Class::Sync) => {
                Self::One
            }
            (_, Class::Other) => Self::Unknown,
            _ => Self::None,
        }
    }
}

pub fn written_by_word(opcode: &str, word: Word) -> u8 {
    let field = |first| 1 << word.bits(first, 3);
    ALL & match Results::of(opcode) {
        Results::None => 0,
        Results::One => field(81),
        Results::Two => field(81) | field(84),
        Results::Unknown => ALL,
    }
}

/// Results stand before sources, and a general register is at most the first of them.
pub fn written_by_text(instruction: &Instruction) -> u8 {
    match Results::of(instruction.opcode) {
        Results::None => 0,
        Results::Unknown => ALL,
        Results::One | Results::Two => {
            let mut values = instruction.operands.iter().map(|it| it.value).peekable();
            values.next_if(|value| matches!(value, Value::Register(_) | Value::Uniform(_)));
            let results = values.take(2).map_while(|value| match value {
                Value::Predicate(index) => Some(1 << index),
                _ => None,
            });
            ALL & results.fold(0, |all, one: u8| all | one)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_tells_results_from_sources() {
        for (text, written) in [
            ("ISETP.GE.AND P0, P2, R0, 0x1, P1", 0b101),
            ("IADD3 R4, P1, R2, 0x4, RZ", 0b10),
            ("IADD3.X R3, RZ, R3, RZ, P0, !PT", 0),
            ("SEL R0, R1, R2, P3", 0),
            ("SHFL.BFLY P4, R5, R4, R0, 0x1f", 0b10000),
            ("R2P PR, R0, 0x7e", ALL),
        ] {
            let instruction = Instruction::parse(text).unwrap();
            assert_eq!(written_by_text(&instruction), written, "{text}");
        }
    }
}
