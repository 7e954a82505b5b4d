//! Fitting names and paths into a number of terminal columns, dropping the least telling parts first.

use std::collections::{HashMap, HashSet};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::syntax::{self, ANONYMOUS_NAMESPACE, Signature, is_cpp_name, is_word};

/// Template arguments that are nested deeper than this are the first to be folded.
const DEEPEST_SHOWN: usize = 4;

/// `text` in at most `width` columns.
///
/// A C++ name loses, in turn: its return type, the namespaces inside its arguments, its parameters,
/// its inner template arguments, its own namespaces, and its middle. A path keeps its end.
pub fn shorten(text: &str, width: usize) -> String {
    if fits(text, width) {
        text.to_owned()
    } else if is_cpp_name(text) {
        shorten_name(text, width)
    } else if text.contains(['/', '\\']) {
        elide(text, width, 0)
    } else if text.contains(' ') {
        elide(text, width, width)
    } else {
        elide(text, width, width / 2)
    }
}

/// Shortens texts that are shown together. Instances of a template that would look alike show
/// the arguments in which they differ instead.
pub fn shorten_apart(texts: &[&str], width: usize) -> Vec<String> {
    let mut shown: HashMap<&str, String> = HashMap::new();
    for &text in texts {
        shown.entry(text).or_insert_with(|| shorten(text, width));
    }
    let mut alike: HashMap<String, Vec<&str>> = HashMap::new();
    for (&text, short) in shown.iter().filter(|(text, _)| is_cpp_name(text)) {
        alike.entry(short.clone()).or_default().push(text);
    }
    for group in alike.values().filter(|group| group.len() > 1) {
        let contrasted = contrast(group, width);
        if contrasted.iter().collect::<HashSet<_>>().len() > 1 {
            shown.extend(group.iter().copied().zip(contrasted));
        }
    }
    texts.iter().map(|text| shown[text].clone()).collect()
}

fn shorten_name(text: &str, width: usize) -> String {
    let Signature { name, parameters } = Signature::parse(text);
    let whole = [name, parameters].concat();
    if fits(&whole, width) {
        return whole;
    }
    let name = unqualified(name, 1);
    let whole = name.clone() + &unqualified(parameters, 1);
    if fits(&whole, width) {
        return whole;
    }
    let mut name = without_casts(&name);
    for keep in (1..=DEEPEST_SHOWN).rev() {
        if fits(&name, width) {
            return name;
        }
        name = syntax::fold_arguments(&name, keep);
    }
    if !fits(&name, width) {
        name = unqualified(&name, 0);
    }
    if !fits(&name, width) {
        name = name.replace(", ", ",");
    }
    elide_arguments(&name, width)
}

/// Cuts the middle out of the template arguments, and out of the name itself only if it must.
fn elide_arguments(name: &str, width: usize) -> String {
    let head = name.find('<').map_or(width, |at| name[..=at].width());
    match width.checked_sub(head) {
        Some(room) if room >= 2 => elide(name, width, head + (room - 1) / 2),
        _ => elide(&syntax::fold_arguments(name, 0), width, width / 2),
    }
}

/// Each name with the arguments that the whole group shares replaced by `…`.
fn contrast(group: &[&str], width: usize) -> Vec<String> {
    let plain = |text: &&str| {
        let Signature { name, parameters } = Signature::parse(text);
        without_casts(&unqualified(&[name, parameters].concat(), 0))
    };
    let names: Vec<String> = group.iter().map(plain).collect();
    let lists: Vec<Vec<&str>> = names.iter().map(|name| words(name)).collect();
    let shortest = lists.iter().map(Vec::len).min().unwrap_or(0);
    let aligned = lists.iter().all(|list| list.len() == shortest);
    let shared = |at: &dyn Fn(usize) -> usize| {
        let same = |list: &Vec<&str>| list[at(list.len())] == lists[0][at(lists[0].len())];
        lists.iter().all(same)
    };
    let varies: Vec<bool> = (0..shortest).map(|i| !shared(&|_| i)).collect();
    let prefix = varies.iter().take_while(|varies| !**varies).count();
    let suffix = (1..=shortest - prefix)
        .take_while(|i| shared(&|length| length - i))
        .count();
    let describe = |list: &Vec<&str>| {
        let differing: Vec<&str> = (prefix.max(1)..list.len() - suffix)
            .filter(|&i| !aligned || varies[i])
            .map(|i| list[i])
            .collect();
        let head = list.first().unwrap_or(&"");
        elide_arguments(&format!("{head}<…{}…>", differing.join("…")), width)
    };
    lists.iter().map(describe).collect()
}

fn words(name: &str) -> Vec<&str> {
    let words = name.split(['<', '>', '(', ')', ',']).map(str::trim);
    words.filter(|word| !word.is_empty()).collect()
}

/// `text` without the namespaces of names that at least `depth` brackets enclose.
fn unqualified(text: &str, depth: usize) -> String {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, enclosed_by) in syntax::depths(text) {
        if enclosed_by < depth || at < copied || !text.as_bytes()[at..].starts_with(b"::") {
            continue;
        }
        let before = &text[copied..at];
        let outside = before.strip_suffix(ANONYMOUS_NAMESPACE).unwrap_or_else(|| {
            before.trim_end_matches(|c: char| !c.is_ascii() || is_word(c as u8))
        });
        // The function around a lambda and the class of `a<int>::b` say too much to go.
        if outside.len() < before.len() && !outside.ends_with(") ") {
            out.push_str(outside);
            copied = at + 2;
        }
    }
    (out + &text[copied..]).replace(" >", ">")
}

/// `(Layout)2` becomes `2`.
fn without_casts(text: &str) -> String {
    let mut pieces = text.split('(');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(')') {
            Some((_, value)) if value.starts_with(|c: char| c.is_ascii_digit()) => {
                out.push_str(value);
            }
            _ => out.extend(["(", piece]),
        }
    }
    out
}

fn fits(text: &str, width: usize) -> bool {
    text.len() <= width || leading(text.chars(), width) == text.len()
}

/// `text` cut to `width` columns by a `…`, with at most `head` columns before it.
fn elide(text: &str, width: usize, head: usize) -> String {
    if fits(text, width) {
        return text.to_owned();
    }
    let Some(room) = width.checked_sub(1) else {
        return String::new();
    };
    let head = head.min(room);
    let start = &text[..leading(text.chars(), head)];
    let end = &text[text.len() - leading(text.chars().rev(), room - head)..];
    [
        start.trim_end_matches('…'),
        "…",
        end.trim_start_matches('…'),
    ]
    .concat()
}

/// The length in bytes of as many of `chars` as fit in `width` columns.
fn leading(chars: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fitting = chars.take_while(|c| {
        used += c.width().unwrap_or(1);
        used <= width
    });
    fitting.map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str =
        "void ns::gemm<cute::tuple<cute::C<128>, cute::C<64> >, (ns::Mode)2, true>(ns::Params)";

    #[test]
    fn a_name_loses_its_least_telling_parts_first() {
        for expected in [
            NAME,
            "ns::gemm<cute::tuple<cute::C<128>, cute::C<64> >, (ns::Mode)2, true>(ns::Params)",
            "ns::gemm<tuple<C<128>, C<64>>, (Mode)2, true>(Params)",
            "ns::gemm<tuple<C<128>, C<64>>, 2, true>",
            "ns::gemm<tuple<C<…>, C<…>>, 2, true>",
            "ns::gemm<tuple<…>, 2, true>",
            "gemm<tuple<…>, 2, true>",
            "gemm<tuple<…>,2,true>",
            "gemm<tupl…rue>",
            "gemm<…>",
        ] {
            assert_eq!(shorten(NAME, expected.width()), expected);
        }
    }

    #[test]
    fn other_text_keeps_what_matters() {
        assert_eq!(shorten("site-packages/vllm/_C.so", 12), "…/vllm/_C.so");
        assert_eq!(shorten("ampere_sgemm_128x64_tn", 13), "ampere…x64_tn");
        assert_eq!(shorten("one two three", 8), "one two…");
        assert_eq!(shorten("漢字漢字漢字", 5), "漢…字");
    }

    #[test]
    fn instances_of_a_template_stay_apart() {
        let name = |n| format!("void k<Outer<Inner<Shape<64, {n}, 64>, float>, half>, 1>(int)");
        let (small, large) = (name(32), name(256));
        assert_eq!(shorten(&small, 20), shorten(&large, 20));
        assert_eq!(
            shorten_apart(&[&small, &large, &small, "f()"], 20),
            ["k<…32…>", "k<…256…>", "k<…32…>", "f()"]
        );
    }

    #[test]
    fn any_text_fits_any_width() {
        let pieces = [
            "a", "é", "漢", "::", "<", ">", "(", ")", ", ", " ", "&", "1", "operator", "-", "…",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut text = || -> String {
                let middle = (0..random.usize(..20)).map(|_| pieces[random.usize(..pieces.len())]);
                format!("f<{}>", middle.collect::<String>())
            };
            let (one, other) = (text(), text());
            let width = random.usize(..16);
            for short in shorten_apart(&[&one, &other], width) {
                assert!(short.width() <= width, "{one} {other} {width}");
            }
        }
    }
}
