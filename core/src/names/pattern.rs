//! What `--kernel` takes: a regex, or a name as any output shows it.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use regex::Regex;

use super::syntax::is_cpp_name;

/// What shortening drops from before a word or a bracket, and from before a number.
const SCOPES: &str = r"(?:(?:[^<>(),: *&]+|\(anonymous namespace\))::)*";
const CAST: &str = r"(?:\([^()]*\))?";

/// It prints as it was given, and searches as a regex that has both readings.
#[derive(Clone, Debug)]
pub struct NamePattern {
    given: String,
    regex: Regex,
}

impl FromStr for NamePattern {
    type Err = regex::Error;

    fn from_str(given: &str) -> Result<Self, regex::Error> {
        let shown = given.trim().replace("...", "…");
        let is_name = shown.contains('…') || is_cpp_name(&shown);
        // A flag of a regex could swallow what follows it.
        let may_be_name = shown.contains(['…', '<', '(', ':', '$']) && !shown.contains("(?");
        let regex = match Regex::new(given) {
            // As a regex, `f()` would find every name with an `f`.
            _ if is_name && (shown.ends_with("()") || shown.ends_with("(…)")) => {
                Regex::new(&as_shortened(&shown))?
            }
            Ok(_) if may_be_name => Regex::new(&format!("{given}|{}", as_shortened(&shown)))?,
            Err(_) if is_name => Regex::new(&as_shortened(&shown))?,
            plain => plain?,
        };
        let given = given.to_owned();
        Ok(Self { given, regex })
    }
}

/// A regex for the names that [`shorten`](super::shorten) and its kin may have made this of.
fn as_shortened(shown: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut regex, mut previous) = (String::new(), None);
    for c in shown.chars() {
        match (previous, c) {
            (_, '…') => regex += ".*",
            (_, ' ') => regex += " ?",
            (None, _) => regex += "(?:^|[^0-9A-Za-z_])",
            (Some(before), _) if before == '…' || is_word(before) && is_word(c) => {}
            (Some(before), _) => {
                regex += if before == ',' || before == '>' {
                    " ?"
                } else {
                    ""
                };
                regex += if c.is_ascii_digit() { CAST } else { "" };
                regex += if is_word(before) || ">),:*&".contains(c) {
                    ""
                } else {
                    SCOPES
                };
            }
        }
        if !matches!(c, '…' | ' ') {
            regex += &regex::escape(c.encode_utf8(&mut [0; 4]));
        }
        previous = Some(c);
    }
    regex
        + if shown.ends_with(is_word) {
            "(?:$|[^0-9A-Za-z_])"
        } else {
            ""
        }
}

impl Deref for NamePattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.regex
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.given)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::{demangle, shorten_apart, template, without_params};

    fn finds(pattern: &str, name: &str) -> bool {
        let parsed = pattern.parse::<NamePattern>();
        parsed
            .unwrap_or_else(|why| panic!("{pattern}: {why}"))
            .is_match(name)
    }

    #[test]
    fn a_name_finds_its_own_overload_and_a_regex_is_still_one() {
        let names = [
            "a::scale(float*, int)",
            "a::scale(__half*, int)",
            "rescale(float*, int)",
            "void k<(a::Mode)2, a::B<1> >()",
        ];
        for (pattern, expected) in [
            ("scale(float*, int)", &[0][..]),
            ("a::scale(__half*,int)", &[1]),
            ("scale(…half*…)", &[1]),
            ("scale(...)", &[0, 1]),
            ("k<2,B<1>>", &[3]),
            ("k<3, B<…>>", &[]),
            ("scale", &[0, 1, 2]),
            (r"^(a::|re)scale\(f", &[0, 2]),
            ("(?i)K<", &[3]),
        ] {
            let found = (0..names.len()).filter(|&at| finds(pattern, names[at]));
            assert_eq!(Vec::from_iter(found), expected, "{pattern}");
        }
        assert!(finds("_Z3addPff$7", "_Z3addPff$7"));
        assert!("gemm(".parse::<NamePattern>().is_err());
    }

    #[test]
    fn every_way_to_show_a_name_finds_it() {
        let lines = (include_str!("../../../fixtures/names.tsv").lines())
            .chain(include_str!("../../../fixtures/profiles/spellings.tsv").lines());
        let symbols = Vec::from_iter(lines.filter_map(|it| it.split('\t').next()));
        let demangled = Vec::from_iter(symbols.iter().map(|it| demangle(it)));
        let names = Vec::from_iter(demangled.iter().map(String::as_str).chain(symbols));
        let mut random = fastrand::Rng::with_seed(1);
        for width in [8, 16, 24, 40, 70, 120, 400] {
            let shown = shorten_apart(&names, width);
            for at in (0..40).map(|_| random.usize(..names.len())) {
                assert!(
                    finds(&shown[at], names[at]),
                    "{} for {}",
                    shown[at],
                    names[at]
                );
            }
        }
        for name in (0..20).map(|_| &demangled[random.usize(..demangled.len())]) {
            for shown in [name.clone(), template(name), without_params(name)] {
                assert!(finds(&shown, name), "{shown} for {name}");
            }
        }
    }
}
