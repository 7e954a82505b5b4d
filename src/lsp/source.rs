//! The text of a source file: as it was saved over time, and where its lines have gone since.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use regex::{Captures, Regex};
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::output::Stamp;
use crate::ingest::real_path;

const LARGEST_FILE: u64 = 16 << 20;
/// Besides those that some build was made from.
const VERSIONS_KEPT: usize = 32;
/// After it, the comparison settles for a coarser answer.
const TIME_TO_COMPARE: Duration = Duration::from_millis(100);

/// An open file, on disk.
pub struct Source {
    /// As the editor spells it.
    pub given: PathBuf,
    pub path: PathBuf,
    exists: bool,
    /// Each text that it has had since it was opened, and from when. The last is the present one.
    versions: Vec<(SystemTime, Arc<str>)>,
}

impl Source {
    pub fn new(given: PathBuf) -> Self {
        let (path, versions) = (real_path(&given), Vec::new());
        Self {
            given,
            path,
            exists: false,
            versions,
        }
    }

    /// Reads it again.
    pub fn update(&mut self) {
        self.path = real_path(&self.given);
        let found = read(&self.path).zip(Stamp::of(&self.path));
        self.exists = found.is_some();
        let Some((text, stamp)) = found else { return };
        let since = match self.versions.last() {
            Some((_, last)) if **last == text => return,
            // A file that is restored from a copy keeps the time of that.
            Some((since, _)) if stamp.modified <= *since => SystemTime::now(),
            _ => stamp.modified,
        };
        let mut older = self.versions.len().saturating_sub(VERSIONS_KEPT);
        self.versions.retain(|(_, text)| {
            older = older.saturating_sub(1);
            older == 0 || Arc::strong_count(text) > 1
        });
        self.versions.push((since, text.into()));
    }

    /// As it is saved. `None` if it is not there.
    pub fn text(&self) -> Option<Arc<str>> {
        Some(self.versions.last().filter(|_| self.exists)?.1.clone())
    }

    /// The text that a build of this time was made from, and from when it was. Failing that, the oldest that is known.
    pub fn as_of(&self, built: SystemTime) -> (Option<SystemTime>, Arc<str>) {
        match self.versions.iter().rfind(|it| it.0 <= built) {
            Some((since, text)) => (Some(*since), text.clone()),
            None => (None, self.versions[0].1.clone()),
        }
    }

    /// Whether `text` is not the saved one.
    pub fn differs_from(&self, text: &str) -> bool {
        (self.text()).is_some_and(|it| plain_lines(&it).ne(plain_lines(text)))
    }

    pub fn is_python(&self) -> bool {
        self.given.extension().is_some_and(|it| it == "py")
    }
}

/// A binary may name a device or a pipe, which must not be opened.
pub fn read(path: &Path) -> Option<String> {
    (path.metadata().ok()).filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
    let bytes = std::fs::read(path).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into())
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    (text.match_indices(word)).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    })
}

/// The start of a kernel's definition.
pub struct Head<'a> {
    pub name: &'a str,
    pub line: u32,
    /// Compilers differ in which of these they record as the kernel's first.
    pub lines: RangeInclusive<u32>,
}

/// Those that the text seems to define.
pub fn kernels<'a>(text: &'a str) -> Vec<Head<'a>> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let cuda = r"__global__\b(?:[^;{]*?[\s:])??(_?[A-Za-z]\w*)\s*(?:<[^;{()]*>\s*)?\([^;{]*\{";
        let python = r"@(?:\w+\.)*jit\b(?s:.)*?\bdef\s+(\w+)";
        Regex::new(&format!("{cuda}|{python}")).expect("the pattern is valid")
    });
    let (mut line, mut counted) = (1, 0);
    let mut line_at = |offset: usize| {
        line += text[counted..offset].matches('\n').count() as u32;
        counted = offset;
        line
    };
    let head = |found: Captures<'a>| {
        let (whole, name) = (found.get(0)?, found.get(1).or(found.get(2))?);
        let [first, line, last] = [whole.start(), name.start(), whole.end()].map(&mut line_at);
        Some(Head {
            name: name.as_str(),
            line,
            lines: first..=last,
        })
    };
    HEAD.captures_iter(text).filter_map(head).collect()
}

/// The editor may have read the file in another encoding.
fn plain_lines(text: &str) -> impl Iterator<Item = String> {
    let plain = |line: &str| line.trim_end().replace(|c: char| !c.is_ascii(), "");
    text.trim_end().lines().map(plain)
}

/// Where the lines of an older text are in a newer one.
pub struct LineMap {
    lines: Vec<Option<u32>>,
    pub is_unchanged: bool,
}

impl LineMap {
    pub fn new(old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|it| Vec::from_iter(plain_lines(it)));
        let deadline = Some(Instant::now() + TIME_TO_COMPARE);
        let mut lines = vec![None; old.len()];
        for op in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
            // One line that replaces another is being edited. Of more, none can be told from the next.
            let is_edit = op.old_range().len() == 1 && op.new_range().len() == 1;
            if matches!(op, DiffOp::Equal { .. }) || is_edit {
                (op.old_range().zip(op.new_range())).for_each(|(a, b)| lines[a] = Some(b as u32));
            }
        }
        let is_unchanged = old == new;
        Self {
            lines,
            is_unchanged,
        }
    }

    /// From a line table's number, which counts from 1, to the protocol's, which counts from 0.
    pub fn get(&self, line: i64) -> Option<u32> {
        *self.lines.get(usize::try_from(line - 1).ok()?)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_kernels_of_both_languages() {
        let text = "__global__ void declared(int);\n\
            template <int N> __global__ void __launch_bounds__(256, 2)\n bounded(float* p) {\n}\n\
            extern \"C\" __global__ void plain() { call(1); }\n\
            template <> __global__ void space::special<4>(int n) {}\n\
            @triton.jit(debug=True)\ndef softmax(x):\n    pass\ndef host(): pass\n";
        let expected = [("bounded", 3), ("plain", 5), ("special", 6), ("softmax", 8)];
        let found = kernels(text).into_iter().map(|it| (it.name, it.line));
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn a_line_is_followed_through_any_insertions_and_deletions() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let old = Vec::from_iter((0..random.usize(1..30)).map(|it| format!("line {it}")));
            let mut new = old.clone();
            new.retain(|_| random.u8(..4) > 0);
            let kept = new.clone();
            (0..3).for_each(|_| new.insert(random.usize(..=new.len()), "added".into()));
            let map = LineMap::new(&old.join("\n"), &new.join("\r\n"));
            assert!(!map.is_unchanged);
            for (number, line) in (1..).zip(&old) {
                let now = map.get(number).map(|it| &*new[it as usize]);
                match kept.contains(line) {
                    true => assert_eq!(now, Some(&**line)),
                    false => assert!(matches!(now, None | Some("added"))),
                }
            }
        }
    }
}
