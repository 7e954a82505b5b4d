//! The text of source lines, from the files that a line table names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::answer::Answer;
use crate::error::{Fault, Problem};
use crate::ingest::is_on_network;

const LARGEST_FILE: u64 = 16 << 20;

/// A binary can name any file, and pages and logs get passed around: only source code is quoted.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "c", "cc", "cpp", "cu", "cuh", "cxx", "f90", "h", "hh", "hpp", "hxx", "inc", "inl", "jl", "py",
    "rs",
];

pub struct Sources {
    root: Option<PathBuf>,
    reads_files: bool,
    files: HashMap<String, Vec<String>>,
}

impl Sources {
    /// Those inside a report come first, since they are what was compiled. With a source root,
    /// files are looked for there alone, by ever shorter ends of their path.
    pub fn of(answer: &Answer, reads_files: bool) -> Result<Self, Problem> {
        let real = |root: &Path| {
            let real = root.read_dir().and_then(|_| root.canonicalize());
            real.map_err(|error| Problem::named(root.display(), Fault::from(error)))
        };
        let (root, mut files) = (
            answer.source_root.as_deref().map(real).transpose()?,
            HashMap::new(),
        );
        for reader in answer.lease.iter().flat_map(|it| it.connection.readers()) {
            let embedded = reader.profiles().flat_map(|it| &it.1.sources);
            files.extend(embedded.map(|(name, text)| (name.clone(), lines(text))));
        }
        Ok(Self {
            root,
            reads_files,
            files,
        })
    }

    pub fn line(&mut self, path: &str, line: i64) -> Option<String> {
        if !self.files.contains_key(path) {
            let text = self.read(path).unwrap_or_default();
            self.files.insert(path.to_owned(), lines(&text));
        }
        let index = usize::try_from(line).ok()?.checked_sub(1)?;
        self.files[path].get(index).cloned()
    }

    fn read(&self, path: &str) -> Option<String> {
        (self.reads_files && is_source(path)).then_some(())?;
        let Some(root) = &self.root else {
            return (!is_on_network(path)).then(|| read_plain_file(Path::new(path)))?;
        };
        let is_name = |part: &&str| *part != ".." && !part.contains(':');
        let names = path.rsplit(['/', '\\']).take_while(is_name);
        let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        names.reverse();
        (0..names.len()).find_map(|skip| {
            // A link may lead out of the root, or to a file that is not source code.
            let file = root.join(names[skip..].join("/")).canonicalize().ok()?;
            (file.starts_with(root) && is_source(&file.to_string_lossy()))
                .then(|| read_plain_file(&file))?
        })
    }
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.replace('\t', " ")).collect()
}

pub fn is_source(path: &str) -> bool {
    let extension = path
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase());
    extension.is_some_and(|extension| SOURCE_EXTENSIONS.contains(&&*extension))
}

/// A binary may name a device or a pipe, which must not be opened.
fn read_plain_file(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    (file.is_file() && (1..=LARGEST_FILE).contains(&file.len())).then_some(())?;
    Some(
        encoding_rs::UTF_8
            .decode(&std::fs::read(path).ok()?)
            .0
            .into(),
    )
}
