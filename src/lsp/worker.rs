//! The thread that follows the disk, and works out anew whatever a change has touched.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, Watcher};
use serde_json::Value;
use url::Url;

use super::analysis::{Results, Rows};
use super::choice::{Choice, Chosen};
use super::editor::Editor;
use super::settings::Settings;
use super::source::Source;
use super::workspace::Workspace;
use crate::engine::WORKER_STACK_BYTES;
use crate::ingest::real_path;

/// A compiler writes its output in several pieces. This long a pause counts as their end.
const PAUSE: Duration = Duration::from_millis(30);
/// A log that grows all the time must not hold the results back.
const LONGEST_WAIT: Duration = Duration::from_millis(150);
/// How often to look for what gives no event: a new cache, or a build on another machine.
const POLL: Duration = Duration::from_secs(2);

pub enum Job {
    Open(Url),
    Close(Url),
    Edited,
    Saved,
    Configure(Value),
    AddFolder(Url),
    RemoveFolder(Url),
    Changed(Event),
}

struct Worker {
    editor: Arc<Editor>,
    workspace: Workspace,
    settings: Settings,
    roots: BTreeSet<PathBuf>,
    /// Each with what the editor was last given for it.
    sources: HashMap<Url, (Source, Option<Results>)>,
    /// Those whose text in the editor is not that on disk.
    unsaved: BTreeSet<PathBuf>,
    changed: BTreeSet<PathBuf>,
    must_search: bool,
}

pub fn start(editor: Arc<Editor>, jobs: Sender<Job>, queue: Receiver<Job>) -> std::io::Result<()> {
    let on_event = move |event: notify::Result<Event>| {
        let _ = event.map(|it| jobs.send(Job::Changed(it)));
    };
    // Reads must give no events, or each of ours would ask for the next.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let watcher = RecommendedWatcher::new(on_event, config.with_follow_symlinks(false));
    let worker = Worker {
        workspace: Workspace::new(watcher, editor.clone()),
        editor,
        settings: Settings::default(),
        roots: BTreeSet::new(),
        sources: HashMap::new(),
        unsaved: BTreeSet::new(),
        changed: BTreeSet::new(),
        must_search: true,
    };
    let thread = std::thread::Builder::new().stack_size(WORKER_STACK_BYTES);
    thread.spawn(move || worker.run(&queue)).map(drop)
}

impl Worker {
    /// It ends with the process.
    fn run(mut self, queue: &Receiver<Job>) {
        let mut next_poll = Instant::now() + POLL;
        loop {
            let is_busy = self.workspace.has_unread() || !self.changed.is_empty();
            let idle = next_poll.saturating_duration_since(Instant::now());
            let first = queue.recv_timeout(if is_busy { Duration::ZERO } else { idle });
            let mut has_news = is_busy;
            if let Ok(job) = first {
                let deadline = Instant::now() + LONGEST_WAIT;
                let next =
                    || (Instant::now() < deadline).then(|| queue.recv_timeout(PAUSE).ok())?;
                for job in std::iter::once(job).chain(std::iter::from_fn(next)) {
                    has_news |= self.take(job);
                }
            }
            if Instant::now() >= next_poll {
                self.poll();
                next_poll = Instant::now() + POLL;
            }
            if self.follow_disk() || has_news {
                self.refresh();
            }
        }
    }

    /// Says whether the results may change, though no file has.
    fn take(&mut self, job: Job) -> bool {
        let folder = |uri: Url| uri.to_file_path().ok().map(|it| real_path(&it));
        match job {
            Job::Changed(event) => {
                self.must_search |= event.need_rescan();
                // Windows says that a folder has changed whenever a file in it has.
                let is_write = matches!(event.kind, EventKind::Modify(it) if !matches!(it, ModifyKind::Name(_)));
                let paths = event.paths.into_iter();
                (self.changed).extend(paths.filter(|it| !(is_write && it.is_dir())));
                return false;
            }
            Job::Open(uri) => {
                let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file");
                (self.sources).extend(path.map(|it| (uri, (Source::new(it), None))));
            }
            Job::Close(uri) => drop(self.sources.remove(&uri)),
            Job::Edited => return self.find_unsaved() != self.unsaved,
            Job::Saved => {}
            Job::Configure(given) => match Settings::parse(given) {
                Ok(settings) => {
                    self.must_search |= settings.outputs != self.settings.outputs;
                    self.settings = settings;
                    self.sources.values_mut().for_each(|it| it.1 = None);
                }
                Err(error) => {
                    (self.editor).warn(format!("the settings were not applied: {error:#}"))
                }
            },
            Job::AddFolder(uri) => {
                self.must_search |= folder(uri).is_some_and(|it| self.roots.insert(it));
            }
            Job::RemoveFolder(uri) => {
                self.must_search |= folder(uri).is_some_and(|it| self.roots.remove(&it));
            }
        }
        true
    }

    fn poll(&mut self) {
        self.workspace.search_new_starts();
        let shown = self.sources.values().filter_map(|it| it.1.as_ref());
        let outputs = shown
            .flat_map(|it| &it.choice.functions)
            .map(|it| &it.output);
        (self.changed).extend(
            outputs
                .filter(|it| !it.is_current())
                .map(|it| it.path.clone()),
        );
    }

    /// Says whether any output or source may have changed.
    fn follow_disk(&mut self) -> bool {
        // An editor that names no folder has still opened its files in some.
        let beside = self.sources.values().filter_map(|it| it.0.path.parent());
        let roots = Vec::from_iter(match self.roots.is_empty() {
            true => beside.map(Path::to_owned).collect(),
            false => self.roots.clone(),
        });
        let mut has_changed =
            std::mem::take(&mut self.must_search) || roots != self.workspace.roots;
        if has_changed {
            self.workspace.search(roots, &self.settings.outputs);
        }
        let count = self.workspace.outputs.len();
        for path in std::mem::take(&mut self.changed) {
            self.workspace.look_at(&path);
            has_changed |= crate::render::is_source(&path.to_string_lossy());
        }
        has_changed |= self.workspace.has_unread() || count != self.workspace.outputs.len();
        self.workspace.read_some();
        has_changed
    }

    fn find_unsaved(&self) -> BTreeSet<PathBuf> {
        let unsaved = self.sources.iter().filter(|(uri, (source, _))| {
            (self.editor).with(uri, |it| source.differs_from(&it.text)) == Some(true)
        });
        unsaved.map(|(_, it)| it.0.path.clone()).collect()
    }

    fn refresh(&mut self) {
        (self.sources.values_mut()).for_each(|it| it.0.update());
        self.unsaved = self.find_unsaved();
        let device = self.settings.on_device.launch.devices.first();
        for (uri, (source, last)) in &mut self.sources {
            let choice = Choice::of(source, &self.workspace, &self.unsaved, device);
            if last.as_ref().is_some_and(|it| it.choice == choice) {
                continue;
            }
            let functions = &choice.functions;
            let has_same_code = |it: &&Results| {
                let earlier = &it.choice.functions;
                earlier.len() == functions.len()
                    && earlier
                        .iter()
                        .zip(functions)
                        .all(|(a, b)| a.is_same_code(b))
            };
            let rows = match last.as_ref().filter(has_same_code) {
                Some(last) => last.rows.clone(),
                None if source.is_python() => Rows::of(functions, &self.settings.on_device).into(),
                None => Rows::of(functions, &self.settings.launched).into(),
            };
            // If an output was written to meanwhile, its rows are of no build at all.
            let rewritten = |it: &&Chosen| !it.output.is_current();
            let paths =
                Vec::from_iter(functions.iter().filter(rewritten).map(|it| &it.output.path));
            if paths.is_empty() {
                (self.editor).show(uri, last.insert(Results { choice, rows }).clone());
            } else {
                self.changed.extend(paths.into_iter().cloned());
            }
        }
    }
}
