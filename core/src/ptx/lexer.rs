//! Splits PTX into tokens, or skips whole blocks of it without doing so.

use std::ops::Range;

use memchr::{memchr, memchr3, memmem};

use super::braces;
use crate::binary::text;

/// A position in PTX text. A token is a word (`ld.shared::cta.f32`, `%r1`), a string or one other byte.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    token_start: usize,
    at: usize,
}

/// By byte, whether it can be part of a word.
const IS_WORD_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.');
        byte += 1;
    }
    table
};

fn is_word_byte(byte: u8) -> bool {
    IS_WORD_BYTE[usize::from(byte)]
}

impl<'a> Lexer<'a> {
    /// Reads `range` of the text. Positions still count from the text's start.
    pub fn new(text: &'a [u8], range: Range<usize>) -> Self {
        let text = text.get(..range.end).unwrap_or(text);
        let at = range.start.min(text.len());
        Self {
            text,
            token_start: at,
            at,
        }
    }

    /// Where the last token began.
    pub fn token_start(&self) -> usize {
        self.token_start
    }

    /// Where the last token or block ended.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// All that it may read, and what comes before.
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    pub fn peek(&self) -> Option<&'a [u8]> {
        self.clone().next()
    }

    /// Takes the next token if it is `expected`.
    pub fn eat(&mut self, expected: &[u8]) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == Some(expected);
        if found {
            *self = ahead;
        }
        found
    }

    /// As [`Self::eat`], at less cost, for a byte that is a token by itself.
    #[inline]
    pub fn eat_byte(&mut self, expected: u8) -> bool {
        let before = self.at;
        self.skip_space_and_comments();
        let found = self.text.get(self.at) == Some(&expected);
        self.at = if found { self.at + 1 } else { before };
        found
    }

    /// Takes all that comes before the next `;`, if it has only single spaces, no comment and no string.
    pub fn tidy_rest_of_statement(&mut self) -> Option<&'a [u8]> {
        let rest = self.text[self.at..].trim_ascii_start();
        let length = tidy_length(rest);
        (rest.get(length) == Some(&b';')).then(|| {
            self.at = self.text.len() - rest.len() + length;
            rest[..length].trim_ascii_end()
        })
    }

    /// Moves past the next `;` that is in no comment or string.
    pub fn skip_statement(&mut self) {
        let rest = &self.text[self.at..];
        let plain = memchr3(b';', b'/', b'"', rest)
            .filter(|&end| rest[end] == b';' && !rest[..end].contains(&b'#'));
        match plain {
            Some(end) => self.at += end + 1,
            None => _ = self.find(|&token| token == b";"),
        }
    }

    /// Moves past the next `end`, whatever comes before it.
    pub fn skip_past(&mut self, end: &[u8]) {
        self.at = self.search(self.at, |rest| Some(memmem::find(rest, end)? + end.len()));
    }

    /// Takes the next token if it is an integer.
    pub fn number(&mut self) -> Option<u32> {
        let value = integer(self.peek()?)?;
        self.next();
        Some(value)
    }

    /// Moves past the `}` that closes the `{` just read. `None` if the text ends first.
    pub fn skip_block(&mut self) -> Option<()> {
        let mut depth = 1;
        loop {
            self.at += braces::follow(&self.text[self.at..], &mut depth);
            match self.text[self.at..] {
                _ if depth == 0 => return Some(()),
                [b'/', ..] => self.skip_from_comment(),
                _ => _ = self.next()?,
            }
        }
    }

    /// The position of a match at or after `from`, else the text's end.
    fn search(&self, from: usize, finder: impl Fn(&[u8]) -> Option<usize>) -> usize {
        self.text
            .get(from..)
            .and_then(finder)
            .map_or(self.text.len(), |offset| from + offset)
    }

    #[inline(always)]
    fn skip_space_and_comments(&mut self) {
        let rest = &self.text[self.at..];
        let space = rest.iter().take_while(|&&byte| byte <= b' ').count();
        self.at += space;
        if matches!(rest.get(space), Some(b'/' | b'#')) {
            self.skip_from_comment();
        }
    }

    fn skip_from_comment(&mut self) {
        loop {
            self.at = match self.text[self.at..] {
                [..=b' ', ..] => self.at + 1,
                [b'/', b'/', ..] | [b'#', ..] => self.search(self.at, |rest| memchr(b'\n', rest)),
                [b'/', b'*', ..] => {
                    self.search(self.at + 2, |rest| Some(memmem::find(rest, b"*/")? + 2))
                }
                _ => return,
            };
        }
    }

    fn skip_word(&mut self) {
        loop {
            let rest = &self.text[self.at..];
            self.at += rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
            if !self.text[self.at..].starts_with(b"::") {
                return;
            }
            self.at += 2;
        }
    }

    fn skip_rest_of_string(&mut self) {
        loop {
            self.at += match self.text[self.at..] {
                [] | [b'\n', ..] => return,
                [b'"', ..] => return self.at += 1,
                [b'\\', _, ..] => 2,
                _ => 1,
            };
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.skip_space_and_comments();
        let first = *self.text.get(self.at)?;
        self.token_start = self.at;
        self.at += 1;
        if first == b'"' {
            self.skip_rest_of_string();
        } else if is_word_byte(first) {
            self.skip_word();
        }
        Some(&self.text[self.token_start..self.at])
    }
}

/// How many bytes come before a `;`, a comment, a string, or a gap other than one space.
#[inline]
fn tidy_length(text: &[u8]) -> usize {
    // Eight bytes at a time. The top bit of the first byte that matches is set, and none below it.
    let every = |byte: u8| u64::from_ne_bytes([byte; 8]);
    let below = |bytes: u64, limit: u8| bytes.wrapping_sub(every(limit)) & !bytes & every(0x80);
    let eight_from = |start: usize| match text[start..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => (text[start..].iter().rev()).fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    };
    let mut length = 0;
    while length < text.len() {
        let (bytes, following) = (eight_from(length), eight_from(length + 1));
        let ends = below(bytes, b' ')
            | below(bytes ^ every(b';'), 1)
            | below(bytes ^ every(b'/'), 1)
            // `"` or `#`.
            | below(bytes ^ every(b'"'), 2)
            | below((bytes ^ every(b' ')) | (following ^ every(b' ')), 1);
        length += ends.trailing_zeros() as usize / 8;
        if ends != 0 {
            break;
        }
    }
    length
}

/// A PTX integer literal, which is written as in C.
fn integer(token: &[u8]) -> Option<u32> {
    let (digits, radix) = match token.strip_suffix(b"U").unwrap_or(token) {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// A token as text.
pub fn string(token: &[u8]) -> String {
    text(token).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tidy_text_ends_where_a_look_at_each_byte_says() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let byte = |_| match random.u8(..8) {
                0 => random.u8(..),
                1 => b' ',
                _ => b"r%1,.!$:"[random.usize(..8)],
            };
            let text: Vec<_> = (0..30).map(byte).collect();
            let ends = |&at: &usize| {
                matches!(
                    text[at..],
                    [..b' ' | b';' | b'/' | b'#' | b'"', ..] | [b' ', b' ', ..]
                )
            };
            let expected = (0..text.len()).find(ends).unwrap_or(text.len());
            assert_eq!(tidy_length(&text), expected, "{text:?}");
        }
    }
}
