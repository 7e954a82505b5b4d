//! The directives and instructions of one PTX function.

use std::fmt;

use super::Function;
use super::lexer::{Lexer, string};

/// A launch directive, declaration or pragma.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// Without its dot: `maxntid`, `reg`, `shared`.
    pub name: String,
    /// What follows the name: `128, 1, 1`.
    pub value: String,
}

/// One instruction. Its text has single spaces, no comments and no `;`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its position in the module's text.
    pub offset: usize,
    /// The last label before it, if no other instruction lies between.
    pub label: Option<String>,
    /// The predicate without its `@`: `%p1`, `!%p1`.
    pub guard: Option<String>,
    /// `ld`.
    pub opcode: String,
    /// `global.v4.f32`.
    pub modifiers: String,
    pub operands: String,
    /// The source that it came from.
    pub location: Option<Location>,
    /// The call through which that source was inlined.
    pub inlined_at: Option<Location>,
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(guard) = &self.guard {
            write!(f, "@{guard} ")?;
        }
        f.write_str(&self.opcode)?;
        [(".", &self.modifiers), (" ", &self.operands)]
            .into_iter()
            .filter(|(_, part)| !part.is_empty())
            .try_for_each(|(separator, part)| write!(f, "{separator}{part}"))
    }
}

/// A source line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// A key of [`Module::files`](super::Module::files).
    pub file: u32,
    pub line: u32,
}

impl Function {
    /// The directives of the header, then those of the body but for `.loc`. `text` is the module's.
    pub fn directives(&self, text: &[u8]) -> Vec<Directive> {
        let mut header = Lexer::new(
            text,
            self.directives_start..self.body_start.saturating_sub(1),
        );
        let mut directives = Vec::new();
        while let Some(token) = header.next() {
            if let Some(name) = token.strip_prefix(b".") {
                let value = join_until(&mut header, |token| {
                    token == b";" || token.starts_with(b".")
                });
                directives.push(Directive {
                    name: string(name),
                    value,
                });
            }
        }
        directives.extend(
            self.statements(text)
                .filter_map(|statement| match statement {
                    Statement::Directive(directive) => Some(directive),
                    Statement::Instruction(_) => None,
                }),
        );
        directives
    }

    /// The instructions in order, each parsed when it is asked for. `text` is the module's.
    pub fn instructions<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = Instruction> + use<'a> {
        self.statements(text)
            .filter_map(|statement| match statement {
                Statement::Instruction(instruction) => Some(instruction),
                Statement::Directive(_) => None,
            })
    }

    fn statements<'a>(&self, text: &'a [u8]) -> Statements<'a> {
        Statements {
            lexer: Lexer::new(text, self.body_start..self.range.end),
            label: None,
            location: None,
            inlined_at: None,
        }
    }
}

enum Statement {
    Directive(Directive),
    Instruction(Instruction),
}

struct Statements<'a> {
    lexer: Lexer<'a>,
    label: Option<&'a [u8]>,
    location: Option<Location>,
    inlined_at: Option<Location>,
}

impl Iterator for Statements<'_> {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        loop {
            match self.lexer.next()? {
                b"{" | b"}" | b";" => {}
                b".loc" => self.read_loc(),
                [b'.', name @ ..] => return Some(Statement::Directive(self.directive(name))),
                label if self.lexer.eat(b":") => self.label = Some(label),
                first => return self.instruction(first).map(Statement::Instruction),
            }
        }
    }
}

impl<'a> Statements<'a> {
    fn directive(&mut self, name: &[u8]) -> Directive {
        // These three are named by a label, which is then no place in the code.
        if matches!(name, b"callprototype" | b"calltargets" | b"branchtargets") {
            self.label = None;
        }
        Directive {
            name: string(name),
            value: join_until(&mut self.lexer, |token| token == b";"),
        }
    }

    fn instruction(&mut self, mut first: &'a [u8]) -> Option<Instruction> {
        let offset = self.lexer.token_start();
        let mut guard = None;
        if first == b"@" {
            let negation = if self.lexer.eat(b"!") { "!" } else { "" };
            guard = Some(negation.to_owned() + &string(self.lexer.next()?));
            first = self.lexer.next()?;
        }
        let mnemonic = String::from_utf8_lossy(first);
        let (opcode, modifiers) = mnemonic.split_once('.').unwrap_or((&mnemonic, ""));
        Some(Instruction {
            offset,
            label: self.label.take().map(string),
            guard,
            opcode: opcode.to_owned(),
            modifiers: modifiers.to_owned(),
            operands: join_until(&mut self.lexer, |token| token == b";"),
            location: self.location,
            inlined_at: self.inlined_at,
        })
    }

    /// Reads `file line column [, function_name label [+ offset], inlined_at file line column]`.
    fn read_loc(&mut self) {
        self.location = location(&mut self.lexer);
        self.inlined_at = None;
        while self.lexer.eat(b",") {
            if self.lexer.eat(b"inlined_at") {
                self.inlined_at = location(&mut self.lexer);
            } else if self.lexer.eat(b"function_name") {
                self.lexer.next();
                if self.lexer.eat(b"+") {
                    self.lexer.next();
                }
            }
        }
    }
}

/// Line 0 is the compiler's way to say that no line applies.
fn location(lexer: &mut Lexer) -> Option<Location> {
    let (file, line, _column) = (lexer.number()?, lexer.number()?, lexer.number());
    (line > 0).then_some(Location { file, line })
}

/// The tokens before the one that `stop` accepts, with one space wherever the text has a gap.
fn join_until(lexer: &mut Lexer, stop: impl Fn(&[u8]) -> bool) -> String {
    let mut joined = Vec::new();
    let mut ahead = lexer.clone();
    while let Some(token) = ahead.next().filter(|token| !stop(token)) {
        if !joined.is_empty() && ahead.token_start() > lexer.offset() {
            joined.push(b' ');
        }
        joined.extend_from_slice(token);
        lexer.clone_from(&ahead);
    }
    string(&joined)
}
