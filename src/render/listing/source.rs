//! The text of source lines, from the files that a line table names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::ingest::is_on_network;
use crate::text;

const LARGEST_FILE: u64 = 16 << 20;

/// A binary can name any file, and pages and logs get passed around: only source code is quoted.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "c", "cc", "cpp", "cu", "cuh", "cxx", "f90", "h", "hh", "hpp", "hxx", "inc", "inl", "jl", "py",
    "rs",
];

pub struct Sources {
    root: Option<PathBuf>,
    files: HashMap<String, Vec<String>>,
}

impl Sources {
    /// With a `root`, files are looked for there alone, by ever shorter ends of their path.
    pub fn new(root: Option<PathBuf>) -> Self {
        let files = HashMap::new();
        Self { root, files }
    }

    pub fn line(&mut self, path: &str, line: i64) -> Option<String> {
        if !self.files.contains_key(path) {
            let text = self.read(path).unwrap_or_default();
            let lines = text.lines().map(|line| line.replace('\t', " ")).collect();
            self.files.insert(path.to_owned(), lines);
        }
        let index = usize::try_from(line).ok()?.checked_sub(1)?;
        self.files[path].get(index).cloned()
    }

    fn read(&self, path: &str) -> Option<String> {
        is_source(path).then_some(())?;
        let Some(root) = &self.root else {
            return (!is_on_network(path)).then(|| read_plain_file(Path::new(path)))?;
        };
        let is_name = |part: &&str| *part != ".." && !part.contains(':');
        let names = path.rsplit(['/', '\\']).take_while(is_name);
        let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        names.reverse();
        (0..names.len()).find_map(|skip| read_plain_file(&root.join(names[skip..].join("/"))))
    }
}

fn is_source(path: &str) -> bool {
    let extension = path
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase());
    extension.is_some_and(|extension| SOURCE_EXTENSIONS.contains(&&*extension))
}

/// A binary may name a device or a pipe, which must not be opened.
fn read_plain_file(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    (file.is_file() && (1..=LARGEST_FILE).contains(&file.len())).then_some(())?;
    Some(text::decode(&std::fs::read(path).ok()?))
}
