//! Reads PTX text. One fast scan finds the functions; their bodies are parsed only on request.

mod braces;
mod function;
mod lexer;
mod statements;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::error::Fault;

use crate::arch::{Form, Target};
pub use function::Function;
use lexer::{Lexer, string};
pub use statements::{Directive, Instruction, Location};

/// What a PTX module declares.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The PTX ISA version: major, minor.
    pub version: Option<(u32, u32)>,
    pub target: Option<Target>,
    /// The functions that have a body, in order.
    pub functions: Vec<Function>,
    /// The source paths that a [`Location`] refers to.
    pub files: BTreeMap<u32, String>,
}

impl Module {
    /// Scans a module. The error says where the text is cut short or malformed.
    pub fn parse(text: &[u8]) -> Result<Self, Fault> {
        let mut module = Self::default();
        let mut lexer = Lexer::new(text, 0..text.len());
        let mut linkage_start = None;
        let mut in_declaration = false;
        while let Some(token) = lexer.next() {
            let start = linkage_start.take().unwrap_or(lexer.token_start());
            match token {
                b".version" => module.version = lexer.next().and_then(version),
                b".target" => module.target = target(&mut lexer).or(module.target),
                b".file" => module.files.extend(source_file(&mut lexer)),
                b".visible" | b".weak" | b".extern" => {
                    (linkage_start, in_declaration) = (Some(start), true)
                }
                b".global" | b".const" | b".shared" => in_declaration = true,
                b".entry" | b".func" => {
                    module.functions.extend(Function::parse(
                        &mut lexer,
                        start,
                        token == b".entry",
                    )?);
                    in_declaration = false;
                }
                // The source that these quote is no PTX, and its braces need not pair.
                b".nv_intermediate_source_section" | b".code_block" => _ = lexer.eat(b"{"),
                b".source_begin" => lexer.skip_past(b".source_end"),
                b"{" => lexer
                    .skip_block()
                    .ok_or_else(|| truncated("a block", start))?,
                b";" => in_declaration = false,
                _ => {}
            }
        }
        if in_declaration {
            return Err(Fault::truncated(
                "the last declaration of the PTX does not end",
            ));
        }
        Ok(module)
    }
}

/// Whether `text` begins as every PTX module must: comments, then `.version`.
pub fn is_ptx(text: &[u8]) -> bool {
    let mut lexer = Lexer::new(text, 0..text.len());
    lexer.eat(b".version") && lexer.next().and_then(version).is_some()
}

fn truncated(what: &str, start: usize) -> Fault {
    Fault::truncated(format!(
        "the PTX ends inside {what} that starts at byte {start}"
    ))
}

fn version(token: &[u8]) -> Option<(u32, u32)> {
    let (major, minor) = str::from_utf8(token).ok()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The architecture in a list such as `sm_90a, debug`.
fn target(lexer: &mut Lexer) -> Option<Target> {
    loop {
        if let Ok(target) = string(lexer.next()?).parse::<Target>() {
            return Some(Target {
                form: Form::Ptx,
                ..target
            });
        }
        lexer.eat(b",").then_some(())?;
    }
}

fn source_file(lexer: &mut Lexer) -> Option<(u32, String)> {
    let index = lexer.number()?;
    let path = lexer.next()?.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    Some((index, string(path).replace(r"\\", r"\")))
}
