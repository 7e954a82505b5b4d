//! Which functions, of which builds, speak for a source file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::output::{Function, Output, Stamp, unit_name};
use super::paths::{Resolver, nearness};
use super::source::{Head, Source, has_word, kernels, read};
use super::workspace::Workspace;
use crate::arch::Device;
use crate::arch::load::{Rule, rule};
use crate::names::file_name;

/// A header can be part of all the kernels of a library, which would take minutes to judge.
const MOST_FUNCTIONS: usize = 100;

/// A function with code from the file.
#[derive(Clone)]
pub struct Chosen {
    pub output: Arc<Output>,
    index: usize,
    /// The output's path, for people.
    pub shown: String,
    /// How its line table spells the file.
    pub spellings: Vec<Arc<str>>,
    /// Whether the file defines it, and is not only inlined into it.
    pub is_home: bool,
    /// The text that its lines refer to, once they are moved down by `shift`.
    pub text: Arc<str>,
    pub shift: i64,
    /// Whether it is older than that text, or than another of its files.
    pub is_outdated: bool,
    /// When `text` was saved, if it was built from that.
    saved: Option<SystemTime>,
}

/// Why something is not shown, at a line of the saved text.
#[derive(Clone, PartialEq)]
pub struct Notice {
    pub code: &'static str,
    pub line: u32,
    pub message: String,
}

#[derive(Clone)]
pub struct Choice {
    /// The file as it is saved.
    pub text: Arc<str>,
    /// Those of one output lie together.
    pub functions: Vec<Chosen>,
    pub notices: Vec<Notice>,
}

impl Chosen {
    pub fn function(&self) -> &Function {
        &self.output.functions[self.index]
    }

    /// The file that defines it, if that is another. Two such files may each have a function of one name.
    fn other_home(&self) -> Option<Arc<str>> {
        (!self.is_home).then(|| self.function().files[0].clone())
    }

    pub fn is_same_code(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.output, &other.output) && self.index == other.index
    }
}

impl PartialEq for Choice {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&Chosen, &Chosen)| {
            a.is_same_code(b) && a.is_outdated == b.is_outdated && a.text == b.text
        };
        (&self.text, &self.notices) == (&other.text, &other.notices)
            && self.functions.len() == other.functions.len()
            && self.functions.iter().zip(&other.functions).all(same)
    }
}

impl Choice {
    /// `unsaved` has the files whose text in the editor is not that on disk.
    pub fn of(
        source: &Source,
        workspace: &Workspace,
        unsaved: &BTreeSet<PathBuf>,
        device: Option<&Device>,
    ) -> Self {
        let text = source.text();
        let mut choice = Self {
            text: text.clone().unwrap_or_default(),
            functions: Vec::new(),
            notices: Vec::new(),
        };
        if text.is_some() {
            choice.gather(source, workspace, unsaved);
            choice.find_moved_lines();
            choice.keep_latest_edit();
            choice.note_missing_lines(source, workspace);
            choice.keep_newest_build(device);
            choice.keep_most();
        }
        choice
    }

    pub fn note(&mut self, code: &'static str, message: String) {
        let line = kernels(&self.text).first().map_or(1, |it| it.line);
        self.notices.push(Notice {
            code,
            line,
            message,
        });
    }

    fn gather(&mut self, source: &Source, workspace: &Workspace, unsaved: &BTreeSet<PathBuf>) {
        let mut resolver = Resolver::new(&workspace.roots);
        for output in workspace.outputs.values() {
            let mut from = |it| functions_from(source, it, workspace, unsaved, &mut resolver);
            let found = from(output);
            if let Some(problem) = &output.problem
                && (!found.is_empty() || output.former.iter().any(|it| !from(it).is_empty()))
            {
                let path = workspace.shown(&output.path);
                self.note("unreadable", format!("{path} cannot be read: {problem}"));
            }
            self.functions.extend(found);
        }
    }

    /// Caches and forgotten build folders hold kernels of every earlier state of the source.
    fn keep_latest_edit(&mut self) {
        let age = |it: &Chosen| match it.saved.is_some() && it.text == self.text {
            true => (true, !it.is_outdated, None),
            false => (false, false, it.saved),
        };
        let family = |it: &Chosen| (it.function().template.clone(), it.other_home());
        let mut latest = HashMap::new();
        for it in &self.functions {
            let best = latest.entry(family(it)).or_insert(age(it));
            *best = age(it).max(*best);
        }
        self.functions.retain(|it| latest[&family(it)] == age(it));
    }

    /// Times cannot tell that a file was saved while it was being compiled, or that an old build was copied. A kernel
    /// that is not at its recorded line tells that. Its name then shows where the lines have gone.
    fn find_moved_lines(&mut self) {
        let texts = BTreeSet::from_iter(self.functions.iter().map(|it| it.text.clone()));
        let heads = BTreeMap::from_iter(texts.iter().map(|it| (it, kernels(it))));
        self.functions.retain_mut(|it| {
            if !it.is_home {
                return true;
            }
            let (name, line) = (it.function().bare_name.clone(), it.function().first_line);
            let shift = |head: &Head| match head.lines.contains(&line) {
                true => 0,
                false => i64::from(head.line) - i64::from(line),
            };
            let shifts = (heads[&it.text].iter().filter(|it| it.name == name)).map(shift);
            it.shift = shifts.min_by_key(|it| it.abs()).unwrap_or(0);
            if it.shift != 0 {
                (it.saved, it.is_outdated) = (None, true);
            }
            // A name that was never in the text was made by a macro. Any other has been changed or removed.
            has_word(&self.text, &name) || it.saved.is_some() && !has_word(&it.text, &name)
        });
    }

    fn note_missing_lines(&mut self, source: &Source, workspace: &Workspace) {
        let (is_python, text) = (source.is_python(), self.text.clone());
        let may_be_from = |it: &&Arc<Output>| match is_python {
            true => it.is_variant,
            false => !it.is_variant && !it.is_in_cache,
        };
        let outputs = workspace.outputs.values().filter(may_be_from);
        let outputs = Vec::from_iter(outputs.filter(|it| !it.unlined.is_empty()));
        // A header's kernels are compiled as part of other files.
        let own = unit_name(&source.given.to_string_lossy());
        let may_be_ours = |units: &HashSet<Option<String>>| {
            own.is_none() || units.contains(&None) || units.contains(&own)
        };
        let remedy = match is_python {
            true => "Run it without TRITON_DISABLE_LINE_INFO",
            false => "Compile with -lineinfo",
        };
        let namesakes = workspace.namesakes(&source.path);
        let notice = kernels(&text).into_iter().find_map(|Head { name, line, .. }| {
            let lined = Vec::from_iter(self.functions.iter().filter(|it| it.function().bare_name == name));
            // Where a namesake is as likely to be the source, this file's own build says that it is not.
            let wins_ties = lined.iter().all(|it| it.is_outdated);
            let is_nearest = |output: &Output| {
                let own = nearness(&source.path, &output.path) + usize::from(wins_ties);
                (namesakes.iter()).all(|(path, text)| nearness(path, &output.path) < own || !has_word(text, name))
            };
            let unlined = outputs.iter().filter(|it| it.unlined.get(name).is_some_and(may_be_ours));
            let newest = unlined.filter(|it| is_nearest(it)).max_by_key(|it| it.stamp)?;
            let is_hidden = lined.iter().all(|it| it.output.stamp.modified < newest.stamp.modified);
            let path = workspace.shown(&newest.path);
            is_hidden.then(|| Notice {
                code: "no_line_tables",
                line,
                message: format!(
                    "The newest build of {name}, in {path}, has no line tables and cannot be shown here. {remedy}."
                ),
            })
        });
        self.notices.extend(notice);
    }

    /// One build for each function and target. Triton's variants all count, if they are known to be of one text.
    fn keep_newest_build(&mut self, device: Option<&Device>) {
        if let Some(device) = device.filter(|_| !self.functions.is_empty()) {
            let runs = |it: &Chosen| rule(it.function().target, device.limits.sm) != Rule::Missing;
            self.functions.retain(runs);
            if self.functions.is_empty() {
                let why = format!("No build of this file has machine code for {device}.");
                self.note("no_machine_code", why);
            }
        }
        (self.functions).sort_by_key(|it| Reverse((it.output.stamp, it.function().target)));
        let mut seen = HashSet::new();
        self.functions.retain(|it| {
            let function = it.function();
            seen.insert((
                function.match_key.clone(),
                it.other_home(),
                device.is_none().then_some(function.target),
                (it.output.is_variant && it.saved.is_some()).then(|| it.output.path.clone()),
            ))
        });
    }

    /// Each template gets a turn, so that one with many instances cannot crowd out the rest.
    fn keep_most(&mut self) {
        let count = self.functions.len();
        if count > MOST_FUNCTIONS {
            (self.functions).sort_by_key(|it| Reverse((it.is_home, it.function().weight)));
            let mut turns = HashMap::new();
            let mut turn = |it: &Chosen| {
                let taken = turns.entry(it.function().template.clone()).or_insert(0);
                *taken += 1;
                *taken
            };
            let mut ranked = Vec::from_iter(self.functions.drain(..).map(|it| (turn(&it), it)));
            ranked.sort_by_key(|it| it.0);
            (self.functions).extend(ranked.into_iter().take(MOST_FUNCTIONS).map(|it| it.1));
            self.note("too_many_functions", format!(
                "Of the {count} functions with code from this file, only {MOST_FUNCTIONS} are shown, those with most stack and registers first. `cuxray advise` judges all."
            ));
        }
        (self.functions).sort_by(|a, b| (&a.output.path, a.index).cmp(&(&b.output.path, b.index)));
    }
}

fn functions_from<'a>(
    source: &Source,
    output: &'a Arc<Output>,
    workspace: &Workspace,
    unsaved: &BTreeSet<PathBuf>,
    resolver: &mut Resolver<'a>,
) -> Vec<Chosen> {
    let names =
        [&source.given, &source.path].map(|it| file_name(&it.to_string_lossy()).to_lowercase());
    if !names.iter().any(|it| output.file_names.contains(it)) {
        return Vec::new();
    }
    let (built, shown) = (output.stamp.modified, workspace.shown(&output.path));
    let ((saved, text), mut newer) = (source.as_of(built), HashMap::new());
    let choose = |(index, function): (usize, &'a Function)| {
        let is_named = |it: &Arc<str>| names.contains(&file_name(it).to_lowercase());
        function.files.iter().any(is_named).then_some(())?;
        let (mut spellings, mut is_outdated) = (Vec::new(), saved.is_none());
        for recorded in &function.files {
            match resolver.resolve(output, function, recorded) {
                Some(path) if *path == source.path => spellings.push(recorded.clone()),
                Some(path) => {
                    is_outdated |= unsaved.contains(&*path);
                    let newer_text = newer.entry(path).or_insert_with_key(|it| {
                        Stamp::of(it).filter(|it| it.modified > built)?;
                        Some(read(it).unwrap_or_default())
                    });
                    if let Some(text) = newer_text {
                        is_outdated = true;
                        let is_home = *recorded == function.files[0];
                        (!is_home || has_word(text, &function.bare_name)).then_some(())?;
                    }
                }
                None => {}
            }
        }
        Some(Chosen {
            output: output.clone(),
            index,
            shown: shown.clone(),
            is_home: *spellings.first()? == function.files[0],
            spellings,
            text: text.clone(),
            shift: 0,
            is_outdated,
            saved,
        })
    };
    (output.functions.iter().enumerate().filter_map(choose)).collect()
}
