//! What a command gives: sections of rows, diagnostics and a verdict.

mod diagnostic;
mod section;

use std::path::PathBuf;

pub use diagnostic::{Diagnostic, Level, Verdict, Waiver};
pub use section::{Chart, Layout, Section};

use crate::engine::Connection;
use crate::error::FaultKind;
use crate::value::Object;

/// The result of a [command](crate::commands).
#[derive(Default)]
pub struct Answer {
    /// Such as `report`.
    pub command: &'static str,
    /// In the order in which to show them. There are none if the command could not look at all.
    pub sections: Vec<Section>,
    /// The command's own, which follow those about the inputs.
    pub(crate) remarks: Vec<Diagnostic>,
    /// `Some` if the command passes or fails its inputs: whether it found something.
    pub(crate) has_found: Option<bool>,
    pub(crate) is_refused: bool,
    /// Problems of this kind are in its rows, and need no warning too.
    pub(crate) in_rows: Option<FaultKind>,
    /// The few values that a document or a page has beside its rows.
    pub(crate) facts: Object,
    /// Where source files may be read, and what their paths are relative to.
    pub(crate) source_root: Option<PathBuf>,
    pub(crate) lease: Option<Lease>,
}

/// A call's connection, from which the tables that its queries provided go when the answer does.
pub struct Lease {
    pub connection: Connection,
    pub tables: Vec<String>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        (self.tables.iter()).for_each(|name| _ = self.connection.created().deregister_table(name));
    }
}

impl Answer {
    /// The first section with this name.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// What could not be read or told, and more. Sections that stream add to it as they are read.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut all = Vec::new();
        if let Some(Lease { connection, .. }) = &self.lease {
            // A command that judges has said for itself what a problem means for its verdict.
            let (errors, warnings) = connection
                .problems()
                .into_iter()
                .filter(|it| Some(it.fault.kind) != self.in_rows)
                .partition::<Vec<_>, _>(|it| {
                    it.in_named_input && self.has_found.is_none()
                        || it.fault.kind == FaultKind::Changed
                });
            all.extend(Diagnostic::of_problems(Level::Warning, &warnings));
            all.extend(Diagnostic::of_problems(Level::Error, &errors));
            if connection.has_empty_input() {
                all.push(Diagnostic::new(
                    Level::Warning,
                    "no CUDA code was found in the folder",
                ));
            }
        }
        let unmet = self.sections.iter().filter_map(Section::fault);
        all.extend(unmet.map(|why| Diagnostic::new(Level::Error, why)));
        all.extend(self.remarks.iter().cloned());
        all
    }

    /// Like the diagnostics, it is final once the sections that stream have been read.
    pub fn verdict(&self) -> Verdict {
        match self.has_found {
            _ if self.diagnostics().iter().any(|it| it.level == Level::Error) => {
                Verdict::CouldNotTell
            }
            Some(true) => Verdict::Found,
            _ => Verdict::Fine,
        }
    }

    /// The rows of all sections with this name, none of which may stream.
    pub(crate) fn objects(&self, name: &str) -> Vec<Object> {
        let named = self.sections.iter().filter(|section| section.name == name);
        named.flat_map(Section::objects).collect()
    }

    /// The only row of a section.
    pub(crate) fn object(&self, name: &str) -> Object {
        self.objects(name).pop().unwrap_or_default()
    }

    pub(crate) fn fact(&self, name: &str) -> &serde_json::Value {
        self.facts.get(name).unwrap_or_default()
    }

    pub(crate) fn tell(&mut self, level: Level, message: impl ToString) {
        self.remarks.push(Diagnostic::new(level, message));
    }

    /// Why the command could not tell, as sentences.
    pub(crate) fn errors(&self) -> Vec<String> {
        let errors = self.remarks.iter().filter(|it| it.level == Level::Error);
        errors.map(Diagnostic::to_string).collect()
    }
}
