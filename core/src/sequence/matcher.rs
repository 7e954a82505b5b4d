//! Holds the pattern of one instruction against an instruction.

use smallvec::SmallVec;

use super::bindings::{Bindings, Listing, Mention, Register};
use super::syntax::{InstructionPattern, OperandPattern, Slot, ValuePattern};
use super::words::Glob;
use crate::sass::{Address, Class, Guard, Instruction, Operand, Value};

/// Takes the bindings of each way to match.
type Found<'f> = &'f mut dyn FnMut(Bindings);

pub struct Matcher<'a> {
    pub listing: &'a Listing<'a>,
    pub slots: &'a [Slot],
    pub at: usize,
}

impl Matcher<'_> {
    pub fn instruction(&self, pattern: &InstructionPattern, bindings: Bindings, found: Found) {
        let is_any = |globs: &[Glob], word| globs.iter().any(|it| it.matches(word));
        let opcode = self.listing.opcode(self.at);
        if !opcode.is_some_and(|opcode| is_any(&pattern.opcodes, opcode)) {
            return;
        }
        if pattern.guard.is_none() && pattern.modifiers.is_empty() && pattern.operands.is_empty() {
            return found(bindings);
        }
        let Some(instruction) = self.listing.instruction(self.at) else {
            return;
        };
        let has = |globs: &[Glob]| instruction.modifiers.iter().any(|it| is_any(globs, it));
        if (pattern.modifiers.iter()).any(|(globs, is_wanted)| has(globs) != *is_wanted) {
            return;
        }
        let mut rest = |bindings| {
            self.list(
                &pattern.operands,
                &instruction.operands,
                Some(instruction),
                bindings,
                found,
            );
        };
        match (&pattern.guard, instruction.guard) {
            (None, _) => rest(bindings),
            // `@PT` asks for no guard, and any other pattern for one.
            (
                Some(OperandPattern {
                    value: ValuePattern::Word(word),
                    inverted: false,
                    ..
                }),
                None,
            ) if word.0.eq_ignore_ascii_case("PT") => rest(bindings),
            (Some(wanted), Some(guard)) => {
                self.operand(wanted, &of_guard(guard), false, bindings, &mut rest)
            }
            (Some(_), None) => {}
        }
    }

    /// These are the last operands of `whole`, of which a pattern may leave some out, or else all terms of an address.
    fn list(
        &self,
        patterns: &[OperandPattern],
        operands: &[Operand],
        whole: Option<&Instruction>,
        bindings: Bindings,
        found: Found,
    ) {
        match (patterns, operands) {
            ([], _) if whole.is_some() || operands.is_empty() => found(bindings),
            ([first, later @ ..], _) if matches!(first.value, ValuePattern::Rest) => {
                (0..=operands.len()).for_each(|skipped| {
                    self.list(later, &operands[skipped..], whole, bindings, found)
                });
            }
            ([first, later @ ..], [operand, others @ ..]) => {
                let is_result = matches!(first.value, ValuePattern::Variable(_))
                    && whole
                        .is_some_and(|it| self.is_result(it, it.operands.len() - operands.len()));
                let mut rest = |bindings| self.list(later, others, whole, bindings, found);
                self.operand(first, operand, is_result, bindings, &mut rest);
            }
            _ => {}
        }
    }

    /// Results stand first, and a register that is written may be a source as well.
    fn is_result(&self, instruction: &Instruction, nth: usize) -> bool {
        let register = |it: &Operand| Register::of(it.value);
        let is_predicate = |it: &Operand| register(it).is_some_and(Register::is_predicate);
        let stands_first = match is_predicate(&instruction.operands[nth]) {
            true => nth <= 2,
            false => {
                instruction.operands[..nth].iter().all(is_predicate)
                    || Class::of(instruction.opcode) == Class::Load
            }
        };
        stands_first
            && register(&instruction.operands[nth])
                .is_some_and(|it| self.listing.writes(self.at, it))
    }

    fn operand(
        &self,
        pattern: &OperandPattern,
        operand: &Operand,
        is_result: bool,
        bindings: Bindings,
        found: Found,
    ) {
        if !has_marks(pattern, operand) {
            return;
        }
        let is_equal = match (&pattern.value, operand.value) {
            (ValuePattern::Any | ValuePattern::Rest, _) => true,
            (&ValuePattern::Variable(slot), value) => {
                let bind = |register| {
                    let mention = Mention {
                        register,
                        at: self.at,
                        is_result,
                    };
                    bindings.with(self.slots, slot, mention, self.listing)
                };
                return Register::of(value)
                    .and_then(bind)
                    .into_iter()
                    .for_each(found);
            }
            (
                ValuePattern::Address {
                    prefix,
                    outer,
                    terms,
                },
                value,
            ) => {
                let Some((its_prefix, its_outer, address)) = parts(value) else {
                    return;
                };
                let mut rest =
                    |bindings| self.list(terms, &terms_of(address), None, bindings, found);
                return match outer {
                    _ if !prefix
                        .as_ref()
                        .map_or(its_prefix != "c", |it| it.matches(its_prefix)) => {}
                    Some(outer) => {
                        self.list(outer, its_outer.as_slice(), None, bindings, &mut rest)
                    }
                    None => rest(bindings),
                };
            }
            // A listing prints the same 32 bits as `-0x1` or as `0xffffffff`.
            (&ValuePattern::Integer(wanted), Value::Integer(it) | Value::Target(it)) => {
                wanted == it || wanted.min(it) < 0 && wanted.abs_diff(it) == 1 << 32
            }
            (&ValuePattern::Integer(wanted), Value::Float(it)) => wanted as f64 == it.get(),
            (&ValuePattern::Float(wanted), Value::Float(it)) => {
                [wanted, f64::from(wanted as f32)].contains(&it.get())
                    || wanted.is_nan() && it.get().is_nan()
            }
            (ValuePattern::Word(word), Value::Name(name)) => {
                word.matches(name.split('.').next().unwrap_or(name))
            }
            (ValuePattern::Word(word), value) => {
                Register::of(value).is_some() && word.matches(&value.to_string())
            }
            (ValuePattern::Integer(_) | ValuePattern::Float(_), _) => false,
        };
        if is_equal {
            found(bindings);
        }
    }
}

/// It may have more than the pattern has, but `!P0` is not `P0`.
fn has_marks(pattern: &OperandPattern, operand: &Operand) -> bool {
    let is_exact = !matches!(pattern.value, ValuePattern::Any)
        && Register::of(operand.value).is_some_and(Register::is_predicate);
    let name = if let Value::Name(name) = operand.value {
        name
    } else {
        ""
    };
    let suffixes = || {
        (name.split('.').skip(1))
            .chain(operand.suffix.split('.'))
            .chain(operand.reuse.then_some("reuse"))
    };
    (pattern.inverted == operand.inverted || operand.inverted && !is_exact)
        && (operand.negated || !pattern.negated)
        && (operand.absolute || !pattern.absolute)
        && (pattern.suffixes.iter()).all(|wanted| suffixes().any(|it| wanted.matches(it)))
}

fn of_guard(guard: Guard) -> Operand {
    let value = match guard.uniform {
        true => Value::UniformPredicate(guard.index),
        false => Value::Predicate(guard.index),
    };
    Operand {
        inverted: guard.negated,
        ..value.into()
    }
}

/// The word before the brackets, what is in the first of two pairs, and what is in the last.
fn parts(value: Value) -> Option<(&'static str, Option<Operand>, Address)> {
    match value {
        Value::Constant { bank, address } => {
            Some(("c", Some(Value::Integer(bank.into()).into()), address))
        }
        Value::Memory {
            prefix,
            descriptor,
            address,
        } => Some((
            prefix,
            descriptor.map(|it| Value::Uniform(it).into()),
            address,
        )),
        _ => None,
    }
}

/// As a listing prints them.
fn terms_of(address: Address) -> SmallVec<[Operand; 3]> {
    let base = address.base.map(|number| Operand {
        suffix: address.base_suffix,
        ..Value::Register(number).into()
    });
    let uniform = address.uniform.map(|it| Value::Uniform(it).into());
    let mut terms = SmallVec::from_iter(base.into_iter().chain(uniform));
    if address.offset != 0 || terms.is_empty() {
        terms.push(Value::Integer(address.offset).into());
    }
    terms
}
