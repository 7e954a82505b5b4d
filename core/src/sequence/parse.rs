//! Reads a pattern. From the loosest to the tightest, its operators are `;`, `&`, `|`, counts and `!`.

mod instruction;

use super::syntax::{Alternatives, Count, Node, Slot};

const MOST_BYTES: usize = 16 << 10;
const MOST_NESTING: usize = 32;
const QUOTED_CHARS: usize = 24;

type Parsed<T> = Result<T, String>;

/// Gives the names of its variables, and the registers that it names by them, too.
pub fn pattern(text: &str) -> Parsed<(Node, Vec<String>, Vec<Slot>)> {
    if text.len() > MOST_BYTES {
        return Err(format!("it is longer than {} KiB", MOST_BYTES >> 10));
    }
    let text = text.replace('…', "...");
    let mut parser = Parser {
        rest: &text,
        ..Parser::default()
    };
    let root = parser.sequence()?;
    if !parser.rest.is_empty() {
        return parser.fail("this `)` closes nothing");
    }
    if root.may_be_empty() {
        return Err(
            "it would match with no instruction at all; ask for at least one, as in `LDG+`".into(),
        );
    }
    Ok((root, parser.variables, parser.slots))
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
    variables: Vec<String>,
    slots: Vec<Slot>,
    /// A bit for each slot that the present instruction names.
    named: u16,
}

impl<'a> Parser<'a> {
    fn sequence(&mut self) -> Parsed<Node> {
        let mut parts = Vec::new();
        loop {
            while self.operator(';') {}
            self.skip_lines();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                break;
            }
            parts.push(self.any_order()?);
            if !self.is_at_end_of(";)") {
                return self.fail("put `;` between instructions and gaps, as in `LDG; ...; STG`");
            }
        }
        match parts.len() {
            0 => self.fail("expected an instruction, such as `LDG.128`"),
            1 => Ok(parts.remove(0)),
            _ => Ok(Node::Sequence(parts)),
        }
    }

    fn any_order(&mut self) -> Parsed<Node> {
        let start = self.rest;
        let member = |part| match part {
            Node::Repeat(body, count) => (count.most == Some(count.least) && !body.may_be_empty())
                .then_some((*body, count.least)),
            part => (!part.may_be_empty()).then_some((part, 1)),
        };
        let mut parts = self.joined('&', Self::choice)?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let why = "`&` allows anything between its parts, so give them no gap and only exact counts, as in `LDG{2} & STG`";
        let members = parts.into_iter().map(member).collect::<Option<_>>();
        members.map(Node::AnyOrder).ok_or_else(|| at(start, why))
    }

    fn choice(&mut self) -> Parsed<Node> {
        let mut parts = self.joined('|', Self::counted)?;
        Ok(match parts.len() {
            1 => parts.remove(0),
            _ => Node::Choice(parts),
        })
    }

    fn joined(&mut self, operator: char, part: fn(&mut Self) -> Parsed<Node>) -> Parsed<Vec<Node>> {
        let mut parts = vec![part(self)?];
        while self.operator(operator) {
            self.skip_lines();
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn counted(&mut self) -> Parsed<Node> {
        let start = self.rest;
        if self.eat("...") {
            let count = self.count()?.unwrap_or(Count::ANY);
            let without = self.eat("!").then(|| self.excluded()).transpose()?;
            return Ok(Node::Gap(count, without.unwrap_or_default()));
        }
        let body = match self.eat("!") {
            true => Node::Not(self.excluded()?),
            false => self.atom()?,
        };
        match self.count()? {
            Some(count) if count.most.is_none() && body.may_be_empty() => Err(at(
                start,
                "what is repeated must hold an instruction, as in `(LDG; ...)+`",
            )),
            Some(count) => Ok(Node::Repeat(body.into(), count)),
            None => Ok(body),
        }
    }

    fn excluded(&mut self) -> Parsed<Alternatives> {
        let start = self.rest;
        let why = "`!` takes one instruction or a choice of them, as in `!(BAR | EXIT)`";
        self.atom()?.alternatives().ok_or_else(|| at(start, why))
    }

    fn atom(&mut self) -> Parsed<Node> {
        self.skip_spaces();
        let start = self.rest;
        if self.is_at_opcodes() || !self.eat("(") {
            return Ok(Node::Instruction(self.instruction()?.into()));
        }
        self.nesting += 1;
        if self.nesting > MOST_NESTING {
            return self.fail(format!("brackets nest more than {MOST_NESTING} deep"));
        }
        let inner = self.sequence()?;
        self.nesting -= 1;
        match self.eat(")") {
            true => Ok(inner),
            false => Err(at(start, "this `(` is never closed")),
        }
    }

    fn count(&mut self) -> Parsed<Option<Count>> {
        let start = self.rest;
        let (least, most) = match () {
            () if self.eat("+") => (1, None),
            () if self.eat("*") => (0, None),
            () if self.eat("?") => (0, Some(1)),
            () if self.eat("{") => {
                let wrong = || at(start, "a count is written `{4}`, `{2,4}` or `{2,}`");
                let (inside, rest) = self.rest.split_once('}').ok_or_else(wrong)?;
                let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
                let number = |text: &str| match text.trim() {
                    "" if inside.contains(',') => Ok(None),
                    digits => digits
                        .parse::<u32>()
                        .map(|it| Some(it as usize))
                        .map_err(|_| wrong()),
                };
                self.rest = rest;
                (number(least)?.unwrap_or(0), number(most)?)
            }
            () => return Ok(None),
        };
        match most {
            Some(0) => Err(at(
                start,
                "a count of 0 asks for nothing; to forbid an instruction, write `!BAR` or `...!BAR`",
            )),
            Some(most) if most < least => Err(at(start, "write the lower count first")),
            _ => Ok(Some(Count { least, most })),
        }
    }

    /// Takes it, also from the start of a later line.
    fn operator(&mut self, operator: char) -> bool {
        let start = self.rest;
        self.skip_lines();
        let rest = self.rest.strip_prefix(operator);
        self.rest = rest.unwrap_or(start);
        rest.is_some()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_spaces();
        self.eat_here(token)
    }

    fn eat_here(&mut self, token: &str) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            (self.rest).split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// Whether the line ends here, or goes on with one of these characters.
    fn is_at_end_of(&mut self, ends: &str) -> bool {
        self.skip_spaces();
        (self.rest.chars().next()).is_none_or(|c| c == '\n' || ends.contains(c))
    }

    /// Comments too, so that the lines of a listing can be pasted.
    fn skip_spaces(&mut self) {
        self.take_while(|c| c.is_whitespace() && c != '\n');
        while let Some((_, rest)) =
            (self.rest.strip_prefix("/*")).and_then(|it| it.split_once("*/"))
        {
            self.rest = rest;
            self.take_while(|c| c.is_whitespace() && c != '\n');
        }
    }

    fn skip_lines(&mut self) {
        while self.eat("\n") {}
    }

    fn fail<T>(&self, why: impl AsRef<str>) -> Parsed<T> {
        Err(at(self.rest, why))
    }
}

fn at(rest: &str, why: impl AsRef<str>) -> String {
    let (line, why) = (rest.trim_start().lines().next(), why.as_ref());
    match line.map(|it| String::from_iter(it.chars().take(QUOTED_CHARS))) {
        Some(quoted) => format!("at `{quoted}`: {why}"),
        None => format!("at its end: {why}"),
    }
}
