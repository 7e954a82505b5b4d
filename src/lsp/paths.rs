//! Which file a line table means by a path, which may be relative or from another machine.
//!
//! A name alone never decides, since projects have many a `kernel.cu`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::output::{Function, Output};
use super::source::{has_word, read};
use crate::ingest::is_on_network;

/// The paths that start with `from` now lie under `to`.
struct Move {
    from: String,
    to: PathBuf,
}

/// It remembers what it has seen of the disk, so it serves one look at the outputs.
pub struct Resolver<'a> {
    roots: &'a [PathBuf],
    real: HashMap<PathBuf, Option<Rc<Path>>>,
    /// By the output, and a file that defines some of its functions.
    moves: HashMap<(&'a Path, &'a str), Option<Move>>,
}

impl<'a> Resolver<'a> {
    pub fn new(roots: &'a [PathBuf]) -> Self {
        let (real, moves) = Default::default();
        Self { roots, real, moves }
    }

    /// What one of a function's `files` is on this machine.
    pub fn resolve(
        &mut self,
        output: &'a Output,
        function: &'a Function,
        recorded: &str,
    ) -> Option<Rc<Path>> {
        let home = &*function.files[0];
        // A cache serves every project of the user, so it says nothing of where a file has gone.
        let find = || (!output.is_in_cache).then(|| find_move(self.roots, output, home))?;
        let moved = (self.moves.entry((&output.path, home))).or_insert_with(find);
        let path =
            (moved.as_ref().and_then(|it| it.apply(recorded))).or_else(|| local(recorded))?;
        let real = |path: &PathBuf| path.canonicalize().ok().map(Rc::from);
        self.real.entry(path).or_insert_with_key(real).clone()
    }
}

impl Move {
    fn apply(&self, recorded: &str) -> Option<PathBuf> {
        let rest = recorded.strip_prefix(&self.from)?;
        (!is_absolute(rest)).then(|| self.to.join(rest.replace('\\', "/")))
    }
}

/// How many of a source's folders have a namesake above an output, as a build tree mirrors that of its sources.
pub fn nearness(source: &Path, output: &Path) -> usize {
    let is_above = |folder: &_| output.components().any(|it| it == *folder);
    source.components().filter(is_above).count()
}

fn local(recorded: &str) -> Option<PathBuf> {
    (Path::new(recorded).is_absolute() && !is_on_network(recorded)).then(|| recorded.into())
}

/// On any system.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', ..])
}

/// Tries ever shorter ends of `home`, a file that defines functions, in the folders above the output.
/// A file counts if it is a copy of the original or, where that is gone, names one of those functions.
fn find_move(roots: &[PathBuf], output: &Output, home: &str) -> Option<Move> {
    let is_inside = |path: &Path| roots.iter().any(|root| path.starts_with(root));
    let original = local(home);
    // Then the workspace has not moved, and a file that is missing was deleted.
    let nearest = |path: &PathBuf| path.ancestors().find_map(|it| it.canonicalize().ok());
    if (original.as_ref().and_then(nearest)).is_some_and(|it| is_inside(&it)) {
        return None;
    }
    let original = original.as_deref().and_then(read);
    let above = output
        .path
        .ancestors()
        .skip(1)
        .take_while(|it| is_inside(it));
    let elsewhere = roots.iter().filter(|_| !is_inside(&output.path));
    let bases = Vec::from_iter(above.chain(elsewhere.map(PathBuf::as_path)));
    let cuts = home.match_indices(['/', '\\']).map(|(at, _)| at + 1);
    // A relative path is whole, and only its base is in doubt.
    let cuts = Vec::from_iter(cuts.filter(|_| is_absolute(home)).chain([0]));
    let mut moves = cuts.into_iter().flat_map(|cut| {
        bases.iter().map(move |base| Move {
            from: home[..cut].to_owned(),
            to: base.to_path_buf(),
        })
    });
    let defined = output.functions.iter().filter(|it| *it.files[0] == *home);
    let names = HashSet::<&str>::from_iter(defined.map(|it| &*it.bare_name));
    let fits = |text: String| match &original {
        Some(original) => *original == text,
        None => names.iter().any(|name| has_word(&text, name)),
    };
    moves.find(|it| it.apply(home).as_deref().and_then(read).is_some_and(fits))
}
