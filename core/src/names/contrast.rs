//! Shortening a column of names so that its rows can still be told apart.

use std::collections::HashMap;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::shorten::{elide, fits, shorten, unqualified, without_casts};
use super::syntax::{Signature, is_cpp_name};

/// Those that are still alike are fewer each time, and so differ in fewer words.
const ROUNDS: usize = 3;
const SHORTEST_HEAD: usize = 5;
const IN_NAMES: &[char] = &['<', '>', '(', ')', ',', ':'];
/// The word between those of a name and those of its parameters.
const PARAMETERS: &str = "(";

/// Shortens texts that are shown together. Those that would look alike show only the words in
/// which they differ.
pub fn shorten_apart(texts: &[&str], width: usize) -> Vec<String> {
    let mut shown: HashMap<&str, String> = HashMap::new();
    for &text in texts {
        shown.entry(text).or_insert_with(|| shorten(text, width));
    }
    for _ in 0..ROUNDS {
        let mut alike: HashMap<String, Vec<&str>> = HashMap::new();
        for (&text, short) in &shown {
            alike.entry(short.clone()).or_default().push(text);
        }
        for group in alike.values().filter(|group| group.len() > 1) {
            shown.extend(contrast(group, width));
        }
    }
    texts.iter().map(|text| shown[text].clone()).collect()
}

fn contrast<'a>(group: &[&'a str], width: usize) -> Vec<(&'a str, String)> {
    let mut forms = Vec::from_iter(group.iter().map(|text| Form::of(text, true)));
    // Names that differ in their namespaces alone need those.
    if forms.iter().all(|form| form.words() == forms[0].words()) {
        forms = group.iter().map(|text| Form::of(text, false)).collect();
    }
    let mut lists = Vec::from_iter(forms.iter().map(Form::words).zip(0..));
    lists.sort_unstable();
    let describe = |((words, nth), mut telling): (&(Vec<&str>, usize), Vec<usize>)| {
        telling.retain(|&at| at < words.len());
        let label = forms[*nth].label(words, &telling, width);
        (group[*nth], elide(&label, width, width / 3))
    };
    lists.iter().zip(forks(&lists)).map(describe).collect()
}

/// For each of the sorted lists, the positions at which another list parts from it.
fn forks(lists: &[(Vec<&str>, usize)]) -> Vec<Vec<usize>> {
    let shared = |pair: &[(Vec<&str>, usize)]| {
        let both = pair[0].0.iter().zip(&pair[1].0);
        both.take_while(|(one, other)| one == other).count()
    };
    let between: Vec<usize> = lists.windows(2).map(shared).collect();
    let mut forks = vec![Vec::new(); lists.len()];
    // A sweep in each direction carries the forks with the lists that it has passed.
    let down = between.iter().enumerate().map(|(gap, &at)| (gap + 1, at));
    let up = between.iter().copied().enumerate().rev();
    for sweep in [down.collect::<Vec<_>>(), up.collect()] {
        let mut carried = Vec::new();
        for (list, at) in sweep {
            carried.retain(|&earlier| earlier < at);
            carried.push(at);
            forks[list].extend(&carried);
        }
    }
    for positions in &mut forks {
        positions.sort_unstable();
        positions.dedup();
    }
    forks
}

enum Form<'a> {
    Function { name: String, parameters: String },
    Path(&'a str),
    Symbol(&'a str),
}

impl<'a> Form<'a> {
    fn of(text: &'a str, is_bare: bool) -> Self {
        if is_cpp_name(text) {
            let Signature { name, parameters } = Signature::parse(text);
            let [name, parameters] = [name, parameters].map(|part| match is_bare {
                true => without_casts(&unqualified(part, 0)),
                false => part.to_owned(),
            });
            Self::Function { name, parameters }
        } else if text.contains(['/', '\\']) {
            Self::Path(text)
        } else {
            Self::Symbol(text)
        }
    }

    fn words(&self) -> Vec<&str> {
        match self {
            Self::Function { name, parameters } => [
                split(name, IN_NAMES),
                vec![PARAMETERS],
                split(parameters, IN_NAMES),
            ]
            .concat(),
            Self::Path(text) => split(text, &['/', '\\', '!']),
            Self::Symbol(text) => split(text, &['_']),
        }
    }

    /// The words at the `telling` places, with as much around them as says what kind of thing it is.
    /// All stand in their own order, so that the label finds the text as a `NamePattern`.
    fn label(&self, words: &[&str], telling: &[usize], width: usize) -> String {
        // Each ends in an ellipsis.
        let among = |places: Range<usize>| -> String {
            let chosen = telling.iter().filter(|at| places.contains(at));
            chosen.flat_map(|&at| [words[at], "…"]).collect()
        };
        let (name, parameters) = match self {
            Self::Function { name, parameters } => (name, parameters),
            Self::Path(_) => {
                let last = words.len().saturating_sub(1);
                return format!("…{}{}", among(0..last), words.last().unwrap_or(&""));
            }
            Self::Symbol(text) => {
                let rest = among(0..words.len());
                let first = telling.first().and_then(|&at| text.find(words[at]));
                let room = width.saturating_sub(rest.width());
                let room = room.min(first.map_or(room, |at| at + 1));
                return elide(text, room.max(1), room) + &rest;
            }
        };
        let (before_arguments, has_arguments) = name
            .split_once('<')
            .map_or((&**name, false), |it| (it.0, true));
        let own = split(before_arguments, IN_NAMES).len().saturating_sub(1);
        let end = split(name, IN_NAMES).len();
        let (scopes, head, in_arguments) = (among(0..own), words[own], among(own + 1..end));
        let arguments = if has_arguments {
            format!("<…{in_arguments}>")
        } else {
            String::new()
        };
        let list = match telling.iter().any(|&at| at > end)
            || telling.is_empty() && !parameters.is_empty()
        {
            true => format!("(…{})", among(end + 1..words.len())),
            false => String::new(),
        };
        // CUTLASS's kernels all have one name; their first argument says what they do.
        let kind = (words.get(own + 1)).filter(|kind| {
            name.contains(&format!("{head}<{kind}")) && !telling.contains(&(own + 1))
        });
        let fuller = [
            (!list.is_empty()).then(|| format!("{scopes}{head}{arguments}{parameters}")),
            kind.map(|kind| format!("{scopes}{head}<{kind}…{in_arguments}>{list}")),
        ];
        (fuller.into_iter().flatten().find(|it| fits(it, width))).unwrap_or_else(|| {
            let room = width.saturating_sub(
                [&scopes, &arguments, &list]
                    .map(|it| it.width())
                    .iter()
                    .sum(),
            );
            let room = room.max(SHORTEST_HEAD);
            // Names that differ have looked alike at their starts.
            let start = if telling.contains(&own) { 1 } else { room };
            format!("{scopes}{}{arguments}{list}", elide(head, room, start))
        })
    }
}

fn split<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let words = text.split(separators).map(str::trim);
    words.filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_c_names_stay_apart() {
        let paths = ["/a/v1/site-packages/x.so", "/a/v2/site-packages/x.so"];
        assert_eq!(shorten_apart(&paths, 12), ["…v1…x.so", "…v2…x.so"]);
        let names = [
            "xmma_gemm_f16_execute_kernel",
            "xmma_gemm_f32_execute_kernel",
        ];
        assert_eq!(
            shorten_apart(&names, 14),
            ["xmma_gemm…f16…", "xmma_gemm…f32…"]
        );
    }

    #[test]
    fn instances_of_a_template_stay_apart() {
        let name = |n| format!("void k<Outer<Inner<Shape<64, {n}, 64>, float>, half>, 1>(int)");
        let (small, large) = (name(32), name(256));
        assert_eq!(shorten(&small, 20), shorten(&large, 20));
        assert_eq!(
            shorten_apart(&[&small, &large, &small, "f()"], 20),
            ["k<Outer…32…>", "k<Outer…256…>", "k<Outer…32…>", "f()"]
        );
    }

    #[test]
    fn overloads_and_namesakes_stay_apart() {
        let names = [
            "scale_rows(float const*, float*, int, int)",
            "scale_rows(__half const*, __half*, int, int)",
            "void k<64>(a::Params, long, long, long)",
            "void k<64>(a::Batch, long, long, long)",
            "library::sm90::detail::fetch_rows(int)",
            "library::sm100::detail::fetch_rows(int)",
        ];
        let shown = [
            "scale_…(…float const*…)",
            "scale…(…__half const*…)",
            "k<64…>(…Params…)",
            "k<64…>(…Batch…)",
            "sm90…fetch_rows",
            "sm100…fetch_rows",
        ];
        assert_eq!(shorten_apart(&names, 23), shown);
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
