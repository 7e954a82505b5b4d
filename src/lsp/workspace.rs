//! The build outputs under the workspace's folders and in the JIT caches, kept in step with the disk.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use rayon::prelude::*;

use super::editor::Editor;
use super::output::{Output, Stamp, may_be_output};
use super::source::read;
use crate::ingest::{jit, real_path};

/// Of one search. It goes breadth first, so a deep tree of data cannot hide a `build` beside it.
const MOST_ENTRIES: usize = 500_000;
/// Of a larger folder, which holds data, the rest is passed over.
const MOST_IN_FOLDER: usize = 50_000;
/// Between two readings the editor gets what is known so far.
const OUTPUTS_PER_READING: usize = 256;
/// Linux watches folder by folder anyway, and each uses up one of a limited number of watches.
const WATCHES_TREES: bool = !cfg!(target_os = "linux");
const FOREIGN_FOLDERS: [&str; 7] = [
    ".git",
    ".hg",
    ".svn",
    "conda-meta",
    "dist-packages",
    "node_modules",
    "site-packages",
];

pub struct Workspace {
    /// The editor's folders. Like all paths here, they have no links in them.
    pub roots: Vec<PathBuf>,
    pub outputs: BTreeMap<PathBuf, Arc<Output>>,
    /// Where the searches start, and whether that is a JIT cache. They need not exist yet.
    starts: Vec<(PathBuf, bool)>,
    /// Those that have been searched, likewise.
    folders: BTreeMap<PathBuf, bool>,
    unread: BTreeMap<PathBuf, Stamp>,
    /// The `.cu` files that have been seen, of which some may be gone.
    units: BTreeSet<PathBuf>,
    watcher: Option<RecommendedWatcher>,
    editor: Arc<Editor>,
    warned: BTreeSet<&'static str>,
}

impl Workspace {
    pub fn new(watcher: notify::Result<RecommendedWatcher>, editor: Arc<Editor>) -> Self {
        let warn = |error| editor.warn(format!("new builds will not be noticed: {error}"));
        Self {
            roots: Vec::new(),
            outputs: BTreeMap::new(),
            starts: Vec::new(),
            folders: BTreeMap::new(),
            unread: BTreeMap::new(),
            units: BTreeSet::new(),
            watcher: watcher.map_err(warn).ok(),
            editor,
            warned: BTreeSet::new(),
        }
    }

    /// Searches anew. What has not changed is not read again.
    pub fn search(&mut self, roots: Vec<PathBuf>, more: &[PathBuf]) {
        let own = (roots.iter()).flat_map(|root| more.iter().map(move |it| root.join(it)));
        let absolute = more.iter().filter(|it| it.is_absolute()).cloned();
        let own = roots.iter().cloned().chain(own).chain(absolute);
        let caches = jit::CACHES.iter().filter_map(|it| (it.folder)());
        self.starts = (caches.map(|it| (it, true)).chain(own.map(|it| (it, false)))).collect();
        self.roots = roots;
        self.folders.clear();
        self.unread.clear();
        self.search_new_starts();
        let is_searched = |path: &Path| {
            path.parent()
                .is_some_and(|it| self.folders.contains_key(it))
        };
        (self.outputs).retain(|path, _| is_searched(path) && path.is_file());
    }

    /// A cache comes into being when the first kernel is compiled, in a folder that nothing watches.
    pub fn search_new_starts(&mut self) {
        for (start, is_cache) in self.starts.clone() {
            let start = real_path(&start);
            if !self.folders.contains_key(&start) && start.is_dir() {
                self.walk(start, is_cache);
            }
        }
    }

    /// Takes in that something happened at `path`.
    pub fn look_at(&mut self, path: &Path) {
        let parent = path.parent().and_then(|it| self.folders.get(it)).copied();
        let Some(is_cache) = self.folders.get(path).copied().or(parent) else {
            self.outputs.remove(path);
            return;
        };
        if let Some(stamp) = Stamp::of(path) {
            // Triton writes a kernel's launch after its cubin.
            if path.extension().is_some_and(|it| it == "json") {
                self.look_at(&path.with_extension("cubin"));
            } else if is_unit(path) {
                self.units.insert(path.to_owned());
            } else if may_be_output(path) && !path.is_symlink() {
                self.unread.insert(path.to_owned(), stamp);
            } else {
                self.outputs.remove(path);
            }
            return;
        }
        // A folder may have been removed and made again.
        remove_under(&mut self.folders, path, |_| true);
        remove_under(&mut self.unread, path, |it| !it.is_file());
        remove_under(&mut self.outputs, path, |it| !it.is_file());
        if let Some(folder) = parent.and_then(|_| self.folder_to_enter(path)) {
            self.walk(folder, is_cache);
        }
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Reads the newest of the outputs that are new or have changed.
    pub fn read_some(&mut self) {
        let mut unread = Vec::from_iter(std::mem::take(&mut self.unread));
        unread.sort_by_key(|it| it.1);
        let newest = unread.split_off(unread.len().saturating_sub(OUTPUTS_PER_READING));
        self.unread.extend(unread);
        let read = |(path, _): (PathBuf, Stamp)| {
            let (stamp, is_in_cache) = (Stamp::of(&path)?, *self.folders.get(path.parent()?)?);
            let former = self.outputs.get(&path).cloned();
            Some(Output::read(path, stamp, is_in_cache, former))
        };
        for output in newest.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            if let Some(problem) = &output.problem {
                (self.editor).log(format!("{}: {problem}", output.path.display()));
            }
            self.outputs.insert(output.path.clone(), output.into());
        }
    }

    /// The other `.cu` files of this one's name, with their texts.
    pub fn namesakes(&self, path: &Path) -> Vec<(&Path, String)> {
        let is_namesake = |it: &&PathBuf| it.file_name() == path.file_name() && *it != path;
        let others = self.units.iter().filter(is_namesake);
        Vec::from_iter(others.filter_map(|it| Some((it.as_path(), read(it)?))))
    }

    /// From the folder of the workspace that holds it, if any does.
    pub fn shown(&self, path: &Path) -> String {
        let inside = self.roots.iter().find_map(|it| path.strip_prefix(it).ok());
        inside.unwrap_or(path).display().to_string()
    }

    fn walk(&mut self, start: PathBuf, is_cache: bool) {
        self.watch(&start, WATCHES_TREES);
        let (mut queue, mut room) = (VecDeque::from([start.clone()]), MOST_ENTRIES);
        while let Some(folder) = queue.pop_front() {
            if self.folders.contains_key(&folder) {
                continue;
            }
            self.folders.insert(folder.clone(), is_cache);
            // It is watched before it is listed, so that no file can slip between the two.
            if !WATCHES_TREES {
                self.watch(&folder, false);
            }
            let mut entries = folder.read_dir().into_iter().flatten().flatten();
            for entry in entries.by_ref().take(room.min(MOST_IN_FOLDER)) {
                let path = entry.path();
                room -= 1;
                if !entry.file_type().is_ok_and(|it| it.is_file()) {
                    queue.extend(self.folder_to_enter(&path));
                } else if is_unit(&path) {
                    self.units.insert(path);
                } else if may_be_output(&path)
                    && !self.outputs.get(&path).is_some_and(|it| it.is_current())
                {
                    self.unread.extend(Stamp::of(&path).map(|it| (path, it)));
                }
            }
            if entries.next().is_some() {
                (self.editor).log(format!("{} was searched only in part", folder.display()));
            }
            if room == 0 {
                break;
            }
        }
        if room == 0 && self.warned.insert("size") {
            self.editor.warn(format!(
                "{} is too large to search in full; name the build's folder in the setting `outputs`",
                start.display()
            ));
        }
    }

    /// Installed packages are not the user's builds. Of links, only a `build` is followed.
    fn folder_to_enter(&self, path: &Path) -> Option<PathBuf> {
        let name = path.file_name()?.to_string_lossy();
        let is_wanted = match path.is_symlink() {
            true => name.starts_with("build"),
            false => !FOREIGN_FOLDERS.contains(&&*name),
        };
        let is_environment = || ["pyvenv.cfg", "conda-meta"].map(|it| path.join(it).exists());
        let folder = (is_wanted && path.is_dir() && is_environment() == [false; 2])
            .then(|| real_path(path))?;
        // A link upward would lead to all that lies beside the workspace.
        (!path.parent()?.starts_with(&folder)).then_some(folder)
    }

    fn watch(&mut self, folder: &Path, is_tree: bool) {
        let mode = match is_tree {
            true => RecursiveMode::Recursive,
            false => RecursiveMode::NonRecursive,
        };
        if let Some(Err(error)) = self.watcher.as_mut().map(|it| it.watch(folder, mode))
            && matches!(error.kind, notify::ErrorKind::MaxFilesWatch)
            && self.warned.insert("watches")
        {
            self.editor.warn(format!(
                "the system can watch no more folders, so new builds in {} and others will not be noticed",
                folder.display()
            ));
        }
    }
}

fn is_unit(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "cu")
}

/// Removes the entries at and below `top` that are `gone`.
fn remove_under<T>(map: &mut BTreeMap<PathBuf, T>, top: &Path, gone: impl Fn(&Path) -> bool) {
    let from = map.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
    let under = from.map(|it| it.0).take_while(|it| it.starts_with(top));
    for path in Vec::from_iter(under.filter(|it| gone(it)).cloned()) {
        map.remove(&path);
    }
}
