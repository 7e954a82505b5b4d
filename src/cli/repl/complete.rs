//! What Tab offers in a statement.

use std::collections::{BTreeMap, BTreeSet};

const KEYWORDS: &str = "select distinct from where group having qualify order limit offset join \
    left inner cross using union except intersect with between exists case when then else filter \
    over partition desc null like ilike true false create view copy explain";

/// The names that a session knows.
#[derive(Debug, Default)]
pub struct Vocabulary {
    /// Each table and view, as a query names it, with its columns.
    pub tables: BTreeMap<String, Vec<String>>,
    pub functions: Vec<String>,
}

impl Vocabulary {
    /// Where the word at `cursor` starts, and the words that could replace it.
    pub fn complete(&self, text: &str, cursor: usize) -> (usize, Vec<String>) {
        let before = text[..cursor].trim_end_matches(is_in_name);
        let (start, word) = (before.len(), text[before.len()..cursor].to_lowercase());
        let previous = before.split_whitespace().next_back().unwrap_or_default();
        let candidates: BTreeSet<String> = if introduces_table(previous) {
            self.tables.keys().cloned().collect()
        } else if let Some((qualifier, _)) = word.rsplit_once('.') {
            let columns = self.sources(text).remove(qualifier).unwrap_or_default();
            let qualified = columns.iter().map(|name| format!("{qualifier}.{name}"));
            qualified.collect()
        } else {
            self.expression_words(text, &word)
        };
        let matching = candidates.into_iter().filter(|c| c.starts_with(&word));
        (start, matching.collect())
    }

    /// The columns in scope, which are all of them until a table is named; once `word` has
    /// begun, the hundreds of functions and keywords too.
    fn expression_words(&self, text: &str, word: &str) -> BTreeSet<String> {
        let sources = self.sources(text);
        let mut words: BTreeSet<String> = if sources.is_empty() {
            self.tables.values().flatten().cloned().collect()
        } else {
            sources.into_values().flatten().cloned().collect()
        };
        if !word.is_empty() {
            words.extend(self.functions.iter().map(|name| format!("{name}(")));
            words.extend(KEYWORDS.split(' ').map(String::from));
        }
        words
    }

    /// The columns of each table that `text` reads, under its name and under its alias.
    fn sources(&self, text: &str) -> BTreeMap<String, &[String]> {
        let text = text.to_lowercase();
        let words = text.split(|c| !is_in_name(c));
        let words: Vec<&str> = words.filter(|w| !w.is_empty() && *w != "as").collect();
        let mut sources = BTreeMap::new();
        for (at, _) in (words.iter().enumerate()).filter(|(_, word)| introduces_table(word)) {
            if let Some(columns) = words.get(at + 1).and_then(|&name| self.tables.get(name)) {
                let names = words[at + 1..].iter().take(2);
                sources.extend(names.map(|&name| (name.to_owned(), columns.as_slice())));
            }
        }
        sources
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

fn introduces_table(word: &str) -> bool {
    let keywords = ["from", "join", "describe", ".schema"];
    keywords.iter().any(|k| word.eq_ignore_ascii_case(k))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What Tab offers where `|` stands.
    fn offered(text: &str) -> String {
        let table = |name: &str, columns: &str| {
            let columns = columns.split(' ').map(String::from).collect();
            (name.to_owned(), columns)
        };
        let vocabulary = Vocabulary {
            tables: BTreeMap::from([
                table("kernels", "name regs"),
                table("old.kernels", "name regs"),
                table("images", "relocatable size"),
            ]),
            functions: vec!["occupancy".into(), "regexp_like".into()],
        };
        let cursor = text.find('|').unwrap();
        let (_, words) = vocabulary.complete(&text.replace('|', ""), cursor);
        words.join(" ")
    }

    #[test]
    fn tables_follow_from_and_join() {
        assert_eq!(offered("select 1 FROM |"), "images kernels old.kernels");
        assert_eq!(offered("select 1 from images\njoin K|"), "kernels");
        assert_eq!(offered("select 1 from old.k|"), "old.kernels");
    }

    #[test]
    fn columns_come_from_the_tables_in_the_statement() {
        assert_eq!(offered("select re|"), "regexp_like( regs relocatable");
        assert_eq!(offered("select re| from kernels"), "regexp_like( regs");
        assert_eq!(offered("select | from images"), "relocatable size");
    }

    #[test]
    fn an_alias_stands_for_its_table() {
        let join = "from old.kernels as k join images i using (image_id)";
        assert_eq!(offered(&format!("select k.| {join}")), "k.name k.regs");
        assert_eq!(offered(&format!("select max(i.s|) {join}")), "i.size");
        assert_eq!(offered(&format!("select x.| {join}")), "");
    }

    #[test]
    fn functions_and_keywords_complete() {
        assert_eq!(offered("select 'é',occ|"), "occupancy(");
        assert_eq!(offered("sel|"), "select");
    }
}
