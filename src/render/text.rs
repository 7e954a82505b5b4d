//! Text from binaries and users, made harmless where it is shown.

use std::borrow::Cow;

/// Whether a terminal or editor would act on `c`, or let it change how its neighbours read.
pub(super) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{061c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}'
        )
}

/// Whether `text` is printable ASCII with none of the `special` bytes: the common case, which
/// is tested without branches so that it vectorises.
pub(super) fn is_plain<const N: usize>(text: &str, special: [u8; N]) -> bool {
    let is_odd = |byte: u8| {
        let unprintable = !(b' '..=b'~').contains(&byte);
        special
            .iter()
            .fold(unprintable, |odd, &s| odd | (s == byte))
    };
    !text.bytes().fold(false, |odd, byte| odd | is_odd(byte))
}

/// `text` on one line, with control and bidirectional characters spelt out, as in `\u{1b}`.
pub fn terminal_safe(text: &str) -> Cow<'_, str> {
    if is_plain(text, []) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        push_inert(&mut safe, c);
    }
    safe.into()
}

pub(super) fn push_inert(out: &mut String, c: char) {
    if is_active(c) {
        out.extend(c.escape_default());
    } else {
        out.push(c);
    }
}

/// `text` as one line of Markdown that shows just that text, in a table cell or outside one.
pub fn markdown_safe(text: &str) -> String {
    let text = terminal_safe(text);
    // A code span reads better than a name full of backslashes, and makes no link or mention.
    let wants_span = crate::names::is_cpp_name(&text) || text.contains('@') || text.contains("://");
    if wants_span && !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    let in_word = |at: Option<usize>| {
        let neighbour = at.and_then(|at| text.as_bytes().get(at));
        neighbour.is_some_and(u8::is_ascii_alphanumeric)
    };
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_markup = match c {
            '_' => !(in_word(at.checked_sub(1)) && in_word(Some(at + 1))),
            '-' | '+' | '=' => at == 0 && !in_word(Some(1)),
            _ => "\\`*[]<>|&~#$@".contains(c),
        };
        if is_markup {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}
