//! `from kernels where regs > 32`, as DuckDB takes it. The parser allows nothing after a lone `from`.

use datafusion::sql::sqlparser::keywords::Keyword::*;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

/// What has been seen of the query at one depth of brackets.
#[derive(Default)]
struct Level {
    has_with: bool,
    has_select: bool,
    /// Where its `from` is, if that came first and no `select` has followed.
    lone_from: Option<usize>,
}

/// Puts `select *` before each `from` that starts a query with no `select`.
pub fn with_selects(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let keyword = |token: &Token| match token {
        Token::Word(word) => word.keyword,
        _ => NoKeyword,
    };
    let (mut level, mut outer, mut places) = (Level::default(), Vec::new(), Vec::new());
    let mut before = &Token::SemiColon;
    for (at, TokenWithSpan { token, .. }) in tokens.iter().enumerate() {
        match (token, keyword(token)) {
            (Token::Whitespace(_), _) => continue,
            (Token::LParen, _) => outer.push(std::mem::take(&mut level)),
            (Token::RParen, _) => {
                places.extend(level.lone_from);
                level = outer.pop().unwrap_or_default();
            }
            (Token::SemiColon, _) | (_, UNION | INTERSECT | EXCEPT) => {
                places.extend(std::mem::take(&mut level).lone_from);
            }
            (_, WITH) => level.has_with = true,
            (_, SELECT) => (level.has_select, level.lone_from) = (true, None),
            (_, FROM) if !level.has_select && level.lone_from.is_none() => {
                let is_first = match (before, keyword(before)) {
                    (Token::SemiColon | Token::LParen, _) => true,
                    (Token::RParen, _) => level.has_with,
                    (_, word) => {
                        [UNION, INTERSECT, EXCEPT, ALL, AS, EXPLAIN, ANALYZE].contains(&word)
                    }
                };
                level.lone_from = is_first.then_some(at);
            }
            _ => {}
        }
        before = token;
    }
    places.extend(level.lone_from);
    places.sort_unstable();
    let mut all = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.into_iter().enumerate() {
        if places.binary_search(&at).is_ok() {
            let added = [Token::make_keyword("SELECT"), Token::Mul];
            all.extend(added.map(|it| TokenWithSpan::new(it, token.span)));
        }
        all.push(token);
    }
    all
}
