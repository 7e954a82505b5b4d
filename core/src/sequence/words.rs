//! The words of a pattern. One that no instruction has is refused, since it would silently match nothing.

use std::collections::BTreeSet;

use crate::sass::vocabulary;

const MOST_LISTED: usize = 48;

/// A word in which `*` stands for any text. Case does not matter.
#[derive(Debug)]
pub struct Glob(pub String);

impl Glob {
    pub fn matches(&self, word: &str) -> bool {
        let (glob, word) = (self.0.as_bytes(), word.as_bytes());
        let (mut g, mut w, mut retry) = (0, 0, None);
        while w < word.len() {
            match (glob.get(g), retry) {
                (Some(b'*'), _) => (g, retry) = (g + 1, Some((g + 1, w + 1))),
                (Some(c), _) if c.eq_ignore_ascii_case(&word[w]) => (g, w) = (g + 1, w + 1),
                (_, Some(next)) => ((g, w), retry) = (next, Some((next.0, next.1 + 1))),
                _ => return false,
            }
        }
        glob[g..].iter().all(|&c| c == b'*')
    }
}

pub fn check_opcode(opcode: &Glob) -> Result<(), String> {
    if vocabulary::opcodes().any(|known| opcode.matches(known)) {
        return Ok(());
    }
    let given = opcode.0.to_uppercase();
    let lacked = |a: &str, b: &str| a.chars().filter(|&c| !b.contains(c)).count();
    let distance = |known: &str| {
        lacked(known, &given) + lacked(&given, known) + known.len().abs_diff(given.len())
    };
    let hint = match vocabulary::opcodes().min_by_key(|known| (distance(known), *known)) {
        Some(near) if distance(near) <= 2 => format!("did you mean `{near}`?"),
        _ => "`cuxray sass` shows those of a kernel".to_owned(),
    };
    Err(format!("no instruction has the opcode `{given}`; {hint}"))
}

pub fn check_modifier(opcodes: &[Glob], modifier: &Glob) -> Result<(), String> {
    let known = || vocabulary::modifiers(|it| opcodes.iter().any(|opcode| opcode.matches(it)));
    if known().any(|it| modifier.matches(it)) {
        return Ok(());
    }
    let known = BTreeSet::from_iter(known().filter(|it| !it.is_empty() && !it.contains("INVALID")));
    let hint = match known.len() {
        0 => "it has none".to_owned(),
        1..=MOST_LISTED => format!("it has {}", Vec::from_iter(known).join(", ")),
        _ => "`cuxray sass` shows those of a kernel".to_owned(),
    };
    let opcodes = Vec::from_iter(opcodes.iter().map(|it| it.0.to_uppercase())).join("|");
    let modifier = &modifier.0;
    Err(format!("`{opcodes}` has no modifier `{modifier}`; {hint}"))
}

pub fn is_in_operands(word: &Glob) -> bool {
    vocabulary::operand_words().any(|known| word.matches(known))
}

pub fn check_operand(word: &Glob) -> Result<(), String> {
    let files = [("R", 255, "Z"), ("P", 7, "T")];
    let is_register = files.into_iter().any(|(file, count, last)| {
        let mut names = (0..count).map(|n| n.to_string()).chain([last.to_owned()]);
        names.any(|n| word.matches(&format!("{file}{n}")) || word.matches(&format!("U{file}{n}")))
    });
    if is_register || is_in_operands(word) {
        return Ok(());
    }
    let text = &word.0;
    Err(match vocabulary::opcodes().any(|it| word.matches(it)) {
        true => format!("`{text}` is an opcode; put `;` between instructions"),
        false => format!("no operand is called `{text}`; a variable is written `%{text}`"),
    })
}
