//! Reads the pattern of one instruction, which is written as in a listing.

use super::{Parsed, Parser, at};
use crate::sequence::syntax::{InstructionPattern, MOST_SLOTS, OperandPattern, Slot, ValuePattern};
use crate::sequence::words::{self, Glob};

/// No instruction has more, nor has an address more terms.
const MOST_OPERANDS: usize = 12;

fn is_of_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '*'
}

impl Parser<'_> {
    /// Whether this bracket is that of `(RED|REDG).ADD`, and not one around whole instructions.
    pub(super) fn is_at_opcodes(&self) -> bool {
        let inside = (self.rest.strip_prefix('(')).and_then(|it| it.split_once(')'));
        inside.is_some_and(|(inside, after)| {
            let is_list = |c| is_of_word(c) || c == '|' || c == ' ';
            let words = inside.split('|').all(|it| !it.trim().contains(' '));
            words && inside.chars().all(is_list) && after.starts_with(['.', ' '])
        })
    }

    pub(super) fn instruction(&mut self) -> Parsed<InstructionPattern> {
        self.named = 0;
        let mut pattern = InstructionPattern {
            guard: self.eat("@").then(|| self.operand(false)).transpose()?,
            ..InstructionPattern::default()
        };
        self.skip_spaces();
        pattern.opcodes = self.words("an instruction, such as `LDG.128`", words::check_opcode)?;
        while self.eat_dot() {
            let is_wanted = !self.eat_here("!");
            let check = |it: &Glob| words::check_modifier(&pattern.opcodes, it);
            let modifiers =
                self.words("a modifier, such as `.128`, `.(64|128)` or `.!128`", check)?;
            pattern.modifiers.push((modifiers, is_wanted));
        }
        // Its scoreboards look like a count.
        let is_depbar = matches!(&pattern.opcodes[..], [it] if it.0.eq_ignore_ascii_case("DEPBAR"));
        if !self.is_at_end_of(";)|&{+?") || is_depbar && self.rest.starts_with('{') {
            pattern.operands = self.operands()?;
        }
        pattern.slots = self.named;
        Ok(pattern)
    }

    fn eat_dot(&mut self) -> bool {
        !self.rest.starts_with("..") && self.eat_here(".")
    }

    /// One word, or `(A|B)`.
    fn words(&mut self, what: &str, check: impl Fn(&Glob) -> Parsed<()>) -> Parsed<Vec<Glob>> {
        let (has_several, mut words) = (self.eat_here("("), Vec::new());
        loop {
            if has_several {
                self.skip_spaces();
            }
            let word = Glob(self.take_while(is_of_word).to_owned());
            if word.0.is_empty() {
                return self.fail(format!("expected {what}"));
            }
            check(&word)?;
            words.push(word);
            if !has_several || self.eat(")") {
                return Ok(words);
            }
            if !self.eat("|") {
                return self.fail("expected `|` or `)`, as in `(64|128)`");
            }
        }
    }

    fn operands(&mut self) -> Parsed<Vec<OperandPattern>> {
        let mut operands = Vec::new();
        loop {
            let start = self.rest;
            operands.push(match self.eat("...") {
                true if self.is_at_end_of(",") && self.rest.starts_with(',') => ValuePattern::Rest.into(),
                true => return Err(at(start, "a gap stands between semicolons, as in `LDG; ...; STG`, and the last operands can be left out")),
                false => self.operand(false)?,
            });
            if operands.len() > MOST_OPERANDS {
                return self.fail("no instruction has so many operands");
            }
            if self.is_at_end_of(";)|&") {
                return Ok(operands);
            }
            if self.rest.starts_with(['{', '+', '?']) {
                return self.fail("a count after operands needs brackets, as in `(FFMA %sum){4}`");
            }
            // A listing has no comma in `RET.REL.NODEC R20 0x0`.
            if !self.eat(",") && !self.rest.trim_start_matches('-').starts_with("0x") {
                return self
                    .fail("put `,` between operands, and `;` between instructions and gaps");
            }
        }
    }

    fn operand(&mut self, is_term: bool) -> Parsed<OperandPattern> {
        self.skip_spaces();
        if let Some(number) = self.number() {
            return Ok(number.into());
        }
        let mut operand = OperandPattern {
            inverted: self.eat_here("!") || self.eat_here("~"),
            negated: self.eat_here("-"),
            absolute: self.eat_here("|"),
            value: self.value(is_term)?,
            suffixes: Vec::new(),
        };
        self.suffixes(&mut operand)?;
        if operand.absolute && !self.eat_here("|") {
            return self.fail("expected the second `|` of an absolute value, as in `|%x|`");
        }
        self.suffixes(&mut operand)?;
        Ok(operand)
    }

    fn suffixes(&mut self, operand: &mut OperandPattern) -> Parsed<()> {
        while self.eat_dot() {
            let start = self.rest;
            let suffix = Glob(self.take_while(is_of_word).to_owned());
            if suffix.0.is_empty() || !words::is_in_operands(&suffix) {
                return Err(at(
                    start,
                    "expected a suffix, such as `.64`, `.reuse` or `.H0_H0`",
                ));
            }
            operand.suffixes.push(suffix);
        }
        Ok(())
    }

    fn value(&mut self, is_term: bool) -> Parsed<ValuePattern> {
        if self.eat_here("%") {
            return self.variable(is_term);
        }
        // The scoreboards of `DEPBAR`.
        if self.rest.starts_with('{')
            && let Some(end) = self.rest.find('}')
        {
            let list;
            (list, self.rest) = self.rest.split_at(end + 1);
            return Ok(ValuePattern::Word(Glob(list.to_owned())));
        }
        let start = self.rest;
        let word = Glob(self.take_while(is_of_word).to_owned());
        if !is_term && self.eat_here("[") {
            if !word.0.is_empty() && !words::is_in_operands(&word) {
                return Err(at(
                    start,
                    "expected an address, such as `[%p+0x10]` or `c[0x0][*]`",
                ));
            }
            let first = self.terms()?;
            let second = self.eat("[").then(|| self.terms()).transpose()?;
            let (outer, terms) = match second {
                Some(terms) => (Some(first), terms),
                None => (None, first),
            };
            let prefix = Some(word).filter(|it| !it.0.is_empty());
            return Ok(ValuePattern::Address {
                prefix,
                outer,
                terms,
            });
        }
        match word.0.as_str() {
            "" if self.rest.starts_with('$') => self.fail("a variable is written `%name`"),
            "" => self.fail("expected an operand, such as `*`, `%name`, `R4`, `0x10` or `[%name]`"),
            "*" if is_term => Ok(ValuePattern::Rest),
            "*" => Ok(ValuePattern::Any),
            _ => words::check_operand(&word).map(|()| ValuePattern::Word(word)),
        }
    }

    /// The sum in an address, up to its closing bracket.
    fn terms(&mut self) -> Parsed<Vec<OperandPattern>> {
        let mut terms = vec![self.operand(true)?];
        while !self.eat("]") {
            if terms.len() > 3 || !self.eat("+") && !self.rest.starts_with('-') {
                return self.fail("expected the `]` of an address, such as `[%p+0x10]`");
            }
            terms.push(self.operand(true)?);
        }
        // A listing leaves such an offset out.
        if terms.len() > 1 {
            terms.pop_if(|it| matches!(it.value, ValuePattern::Integer(0)));
        }
        Ok(terms)
    }

    fn variable(&mut self, is_term: bool) -> Parsed<ValuePattern> {
        let name = self.take_while(|c| is_of_word(c) && c != '*');
        if name.is_empty() {
            return self.fail("a variable needs a name, as in `%sum`");
        }
        let mut offset = 0;
        if let [b'+', digit @ b'0'..=b'9', ..] = self.rest.as_bytes()
            && !is_term
        {
            (offset, self.rest) = (digit - b'0', &self.rest[2..]);
        }
        let variable = place_in(&mut self.variables, name.to_owned());
        let slot = place_in(&mut self.slots, Slot { variable, offset });
        if slot >= MOST_SLOTS {
            return self.fail(format!(
                "variables may stand for at most {MOST_SLOTS} registers; write `*` for the others"
            ));
        }
        self.named |= 1 << slot;
        Ok(ValuePattern::Variable(slot))
    }

    fn number(&mut self) -> Option<ValuePattern> {
        let start = self.rest;
        let is_negative = !self.eat_here("+") && self.eat_here("-");
        let (unsigned, word) = (self.rest, self.take_while(is_of_word));
        let integer = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => word.parse().ok().filter(|_| !self.rest.starts_with('.')),
        };
        if let Some(integer) = integer.map(|it| it as i64) {
            let signed = if is_negative {
                integer.wrapping_neg()
            } else {
                integer
            };
            return Some(ValuePattern::Integer(signed));
        }
        let magnitude = match word {
            "INF" => Some(f64::INFINITY),
            "QNAN" | "SNAN" => Some(f64::NAN),
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                self.rest = unsigned;
                let digits = self.take_while(|c| c.is_ascii_digit() || ".e+-".contains(c));
                digits
                    .parse()
                    .ok()
                    .filter(|_| !self.rest.starts_with(is_of_word))
            }
            _ => None,
        };
        if magnitude.is_none() {
            self.rest = start;
        }
        magnitude.map(|it| ValuePattern::Float(if is_negative { -it } else { it }))
    }
}

fn place_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|it| *it == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
