//! Whether code reaches past its static shared memory, which is where the dynamic part starts.
//!
//! A linked cubin has no record of it. But the start is a constant of the code, so it shows as a
//! literal that is added into some shared address.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use super::Analysis;
use crate::sass::{
    Address, ByShape, Code, Facts, Instruction, Number, OperandFields, RZ, Space, Value, Word,
};

/// No SM has more.
const MOST_SHARED_BYTES: i64 = 512 << 10;

/// `fixed` is where the static variables lie in the shared window. Linked and debug code
/// `may_add_constants` that the compiler would have folded; finding those takes a pass of its own.
pub fn uses_dynamic_shared(
    analysis: &Analysis,
    fixed: Range<i64>,
    may_add_constants: bool,
) -> bool {
    thread_local!(static KNOWN: RefCell<ByShape<Addressing>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        search(
            &analysis.code,
            known.of(analysis.shapes()),
            fixed,
            may_add_constants,
        )
    })
}

fn search(
    code: &Code,
    mut known: Facts<Addressing>,
    fixed: Range<i64>,
    may_add_constants: bool,
) -> bool {
    let size = fixed.end - fixed.start;
    let constants = may_add_constants.then(|| constants(code));
    // Each with where the static variables end for it: a sum holds an offset, and a constant an address.
    let literals = |index: usize, instruction: &Instruction| {
        let end = if is_move(instruction) {
            fixed.end
        } else {
            size
        };
        let sum = constants.as_ref().and_then(|it| it[index]);
        let both = [(addend(instruction), end), (sum, fixed.end)];
        (both.into_iter()).filter_map(|(it, end)| Some((it?, end)))
    };
    let is_past = |(literal, end): (i64, i64)| (end..MOST_SHARED_BYTES).contains(&literal);
    let (mut in_addresses, mut escapes) = (Sources([[false; _]; _]), false);
    for index in (0..code.len()).rev() {
        // Decoding is dear, and most instructions only compute data.
        let word = code
            .word(index)
            .filter(|&it| !in_addresses.may_be_result_of(it));
        let address = match (known.get(index, || Addressing::of(code, index)), word) {
            (Addressing::Never, Some(_)) => continue,
            (Addressing::ByConstant, Some(word)) if !may_name_window(word, code.sm()) => continue,
            (Addressing::Access(..), _) if size == 0 => return true,
            (Addressing::Access(example, fields), Some(word)) => {
                Some(address_in(word, example, fields))
            }
            _ => {
                let Some(instruction) = code.instruction(index) else {
                    return true;
                };
                escapes |= hides_address(&instruction);
                if size == 0 && (is_access(&instruction) || escapes)
                    || in_addresses.take_result_of(&instruction)
                        && literals(index, &instruction).any(is_past)
                {
                    return true;
                }
                shared_address(&instruction).map(|it| it.1)
            }
        };
        if let Some(address) = address {
            let is_absolute = address.base.is_none_or(|it| it == RZ) && address.uniform.is_none();
            if is_past((address.offset, if is_absolute { fixed.end } else { size })) {
                return true;
            }
            (address.base.iter()).for_each(|&it| *in_addresses.at((false, it)) = true);
            (address.uniform.iter()).for_each(|&it| *in_addresses.at((true, it)) = true);
        }
    }
    let names_end = |index| {
        (code.instruction(index)).is_some_and(|it| literals(index, &it).any(|(it, end)| it == end))
    };
    escapes && (0..code.len()).any(names_end)
}

fn is_access(instruction: &Instruction) -> bool {
    Space::of(instruction.opcode) == Some(Space::Shared) || instruction.opcode == "LDGSTS"
}

/// With the place of its operand.
fn shared_address(instruction: &Instruction) -> Option<(usize, Address)> {
    is_access(instruction).then_some(())?;
    (instruction.operands.iter().enumerate()).find_map(|(place, it)| match it.value {
        Value::Memory { address, .. } => Some((place, address)),
        _ => None,
    })
}

/// That of a word of the example's shape. A number that has no field is part of the shape, as is `RZ`.
fn address_in(word: Word, example: &Address, fields: &OperandFields) -> Address {
    let register = |own: u8, field: Option<Number>| {
        field
            .filter(|_| own != RZ)
            .map_or(own, |it| it.of(word) as u8)
    };
    Address {
        base: example.base.map(|it| register(it, fields.base)),
        uniform: example.uniform.map(|it| register(it, fields.uniform)),
        offset: fields.offset.map_or(example.offset, |it| it.of(word)),
        ..*example
    }
}

/// Whether an instruction of some shape accesses shared memory, or hides an address of it.
enum Addressing {
    Never,
    /// Only if its constant is the right one.
    ByConstant,
    /// It does nothing but access it, at such an address.
    Access(Address, OperandFields),
    Perhaps,
}

impl Addressing {
    fn of(code: &Code, index: usize) -> Self {
        let Some(instruction) = code.instruction(index).filter(|it| !hides_address(it)) else {
            return Self::Perhaps;
        };
        let values = || instruction.operands.iter().map(|it| it.value);
        let access = || {
            let (place, address) = shared_address(&instruction)?;
            // Text may differ from the word beside it.
            code.bytes()?;
            Some(Self::Access(
                address,
                *code.fields(index)?.operands.get(place)?,
            ))
        };
        if is_access(&instruction) {
            access().unwrap_or(Self::Perhaps)
        } else if values().any(|it| matches!(it, Value::Name(_))) {
            Self::Perhaps
        } else if values().any(|it| matches!(it, Value::Constant { .. })) {
            Self::ByConstant
        } else {
            Self::Never
        }
    }
}

/// Before sm_100, every form has the number of its constant's word at bit 40.
fn may_name_window(word: Word, sm: u32) -> bool {
    sm >= 100 || word.bits(40, 14) == SHARED_WINDOW as u64 / 4
}

/// Whether each general register's value goes into a later shared address, and each uniform one's.
struct Sources([[bool; 256]; 2]);

impl Sources {
    fn at(&mut self, (is_uniform, number): (bool, u8)) -> &mut bool {
        &mut self.0[usize::from(is_uniform)][usize::from(number)]
    }

    /// Every word names its result at bit 16. Before sm_100, a uniform register takes only six bits.
    fn may_be_result_of(&self, word: Word) -> bool {
        let ([general, uniform], number) = (&self.0, word.bits(16, 8) as usize);
        number != usize::from(RZ) && (general[number] || uniform[number] || uniform[number & 63])
    }

    /// Whether the instruction writes one of them. Its own sources then take that one's place.
    fn take_result_of(&mut self, instruction: &Instruction) -> bool {
        let mut registers = instruction.operands.iter().map(|it| register(it.value));
        let Some(result) = (registers.next().flatten()).filter(|&it| *self.at(it)) else {
            return false;
        };
        *self.at(result) = instruction.guard.is_some();
        // What is masked, or shifted to the right, was no address.
        if !matches!(instruction.opcode, "SHF" | "USHF") {
            registers.flatten().for_each(|it| *self.at(it) = true);
        }
        true
    }
}

fn register(value: Value) -> Option<(bool, u8)> {
    match value {
        Value::Register(number) if number != RZ => Some((false, number)),
        Value::Uniform(number) if number != RZ => Some((true, number)),
        _ => None,
    }
}

fn is_move(instruction: &Instruction) -> bool {
    instruction.opcode.ends_with("MOV") || instruction.has("MOV")
}

/// What each instruction moves, or adds up from constants.
fn constants(code: &Code) -> Vec<Option<i64>> {
    let mut known = HashMap::default();
    let constant = |index| {
        let instruction = code.instruction(index)?;
        let (result, sources) = instruction.operands.split_first()?;
        let terms = sources.iter().map(|it| match it.value {
            Value::Integer(literal) => Some(literal),
            Value::Constant { .. } => None,
            other => register(other).map_or(Some(0), |it| *known.get(&it)?),
        });
        let adds = is_move(&instruction) || instruction.opcode.contains("IADD");
        let sum = terms
            .sum::<Option<i64>>()
            .filter(|it| adds && (0..MOST_SHARED_BYTES).contains(it));
        known.insert(register(result.value)?, sum);
        sum
    };
    (0..code.len()).map(constant).collect()
}

/// The literal that an instruction moves or adds.
fn addend(instruction: &Instruction) -> Option<i64> {
    let is_number =
        |value: &Value| !matches!(value, Value::Predicate(_) | Value::UniformPredicate(_));
    let mut sources = (instruction
        .operands
        .iter()
        .map(|it| it.value)
        .filter(is_number))
    .skip(1);
    let literal = |value| match value {
        Value::Integer(literal) => Some(literal),
        _ => None,
    };
    match instruction.opcode.trim_start_matches('U') {
        "MOV" | "IADD" | "IADD3" | "VIADD" | "SEL" => sources.find_map(literal),
        "LEA" => literal(sources.nth(1)?),
        "IMAD" => literal(sources.nth(2)?),
        _ => None,
    }
}

/// Whether it takes a shared address in a descriptor, or makes a generic pointer to shared memory.
fn hides_address(instruction: &Instruction) -> bool {
    let opcode = instruction.opcode;
    opcode.ends_with("GMMA")
        || ["UTMA", "UBLK", "UTC", "SYNCS"]
            .iter()
            .any(|it| opcode.starts_with(it))
        || (instruction.operands.iter()).any(|it| match it.value {
            Value::Name(name) => name.starts_with("SR_SWIN"),
            Value::Constant { bank: 0, address } => address.offset == SHARED_WINDOW,
            _ => false,
        })
}

/// Where bank 0 holds the generic address of shared memory, before sm_90.
const SHARED_WINDOW: i64 = 0x18;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sass::for_twins;

    #[test]
    fn the_address_of_any_word_follows_from_one_of_its_shape() {
        let mut compared = 0;
        for_twins(|sm, words| {
            let bytes = words.map(|it| it.0.to_le_bytes());
            let code = Code::encoded(bytes.as_flattened(), sm).unwrap();
            if let Addressing::Access(example, fields) = Addressing::of(&code, 0) {
                let decoded = shared_address(&code.instruction(1).unwrap()).unwrap().1;
                assert_eq!(
                    address_in(words[1], &example, &fields),
                    decoded,
                    "sm_{sm}: {words:x?}"
                );
                compared += 1;
            }
        });
        assert!(compared > 100, "{compared}");
    }
}
