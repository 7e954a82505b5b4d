//! Splits PTX into tokens, or skips whole blocks of it without doing so.

use std::ops::Range;

use memchr::{memchr, memchr3, memmem};

/// A position in PTX text. A token is a word (`ld.shared::cta.f32`, `%r1`), a string or one other byte.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    token_start: usize,
    at: usize,
    /// No quote lies between `at` and here. Strings are rare, so one search serves many blocks.
    next_quote: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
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
            next_quote: 0,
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

    /// Takes the next token if it is an integer.
    pub fn number(&mut self) -> Option<u32> {
        let value = integer(self.peek()?)?;
        self.next();
        Some(value)
    }

    /// Moves past the `}` that closes the `{` just read. `None` if the text ends first.
    pub fn skip_block(&mut self) -> Option<()> {
        let mut depth = 1usize;
        while depth > 0 {
            if self.next_quote <= self.at {
                self.next_quote = self.search(self.at, |rest| memchr(b'"', rest));
            }
            let plain = &self.text[self.at..self.next_quote];
            self.at += memchr3(b'{', b'}', b'/', plain).unwrap_or(plain.len());
            match self.next()? {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// The position of a match at or after `from`, else the text's end.
    fn search(&self, from: usize, finder: impl Fn(&[u8]) -> Option<usize>) -> usize {
        self.text
            .get(from..)
            .and_then(finder)
            .map_or(self.text.len(), |offset| from + offset)
    }

    fn skip_space_and_comments(&mut self) {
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
            self.at += match self.text[self.at..] {
                [byte, ..] if is_word_byte(byte) => 1,
                [b':', b':', ..] => 2,
                _ => return,
            };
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
    String::from_utf8_lossy(token).into_owned()
}
