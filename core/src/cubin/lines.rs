//! Which source line each instruction came from, with the lines that it was inlined into.

mod callers;
mod dwarf;
mod system;

pub use system::is_system_header;

use std::collections::HashMap;
use std::ops::Range;

/// A line of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: u32,
}

/// The three frames of an inlined call that a reader wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source<'a> {
    /// The innermost frame outside the toolkit's and the system's headers, or else the outermost.
    pub own: Location<'a>,
    pub inner: Location<'a>,
    pub outer: Location<'a>,
}

/// The line table of one image.
#[derive(Debug, Default)]
pub struct Lines {
    files: Vec<File>,
    frames: Vec<Frame>,
    /// Sorted by section and address.
    spans: Vec<Span>,
}

#[derive(Debug)]
struct File {
    path: Box<str>,
    is_system: bool,
}

/// Names a frame that was added to a [`LinesBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameId(usize);

#[derive(Clone, Copy, Debug)]
struct Frame {
    file: usize,
    line: u32,
    own: FrameId,
    outer: FrameId,
}

#[derive(Debug)]
struct Span {
    section: usize,
    pcs: Range<u32>,
    frame: FrameId,
}

impl Lines {
    /// The part of the table that covers the code section with this index.
    pub fn of_section(&self, section: usize) -> SectionLines<'_> {
        let rest = &self.spans[self.spans.partition_point(|span| span.section < section)..];
        SectionLines {
            files: &self.files,
            frames: &self.frames,
            spans: &rest[..rest.partition_point(|span| span.section == section)],
        }
    }
}

/// The lines of one code section. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct SectionLines<'a> {
    files: &'a [File],
    frames: &'a [Frame],
    spans: &'a [Span],
}

impl<'a> SectionLines<'a> {
    /// Past `pc`, an address up to which [`Self::at`] gives the same.
    pub fn same_until(self, pc: u32) -> u32 {
        let (started, later) =
            (self.spans).split_at(self.spans.partition_point(|it| it.pcs.start <= pc));
        let end = started.last().map(|it| it.pcs.end).filter(|&end| end > pc);
        let changes = end.into_iter().chain(later.first().map(|it| it.pcs.start));
        changes.min().unwrap_or(u32::MAX)
    }

    /// Where the instruction at `pc` came from.
    pub fn at(self, pc: u32) -> Option<Source<'a>> {
        let started = &self.spans[..self.spans.partition_point(|span| span.pcs.start <= pc)];
        let span = started.last().filter(|span| pc < span.pcs.end)?;
        let location = |FrameId(index)| {
            let Frame { file, line, .. } = self.frames[index];
            let file = &*self.files[file].path;
            Location { file, line }
        };
        let Frame { own, outer, .. } = self.frames[span.frame.0];
        Some(Source {
            own: location(own),
            inner: location(span.frame),
            outer: location(outer),
        })
    }
}

/// Collects a table, from DWARF or from the comments of a listing.
#[derive(Default)]
pub struct LinesBuilder {
    lines: Lines,
    file_numbers: HashMap<String, usize>,
}

impl LinesBuilder {
    /// The number by which [`Self::frame`] knows this file.
    pub fn file(&mut self, path: &str) -> usize {
        let path = without_detours(path);
        let files = &mut self.lines.files;
        *self.file_numbers.entry(path).or_insert_with_key(|path| {
            files.push(File {
                path: path.as_str().into(),
                is_system: system::is_system_header(path),
            });
            files.len() - 1
        })
    }

    /// Adds a line, which was inlined at `caller` if there is one.
    pub fn frame(&mut self, file: usize, line: u32, caller: Option<FrameId>) -> FrameId {
        let id = FrameId(self.lines.frames.len());
        let (own, outer) = match caller.map(|FrameId(index)| self.lines.frames[index]) {
            Some(caller) if self.lines.files[file].is_system => (caller.own, caller.outer),
            Some(caller) => (id, caller.outer),
            None => (id, id),
        };
        self.lines.frames.push(Frame {
            file,
            line,
            own,
            outer,
        });
        id
    }

    /// Says that these addresses of a section came from `frame`. Line 0 stands for no line.
    pub fn span(&mut self, section: usize, pcs: Range<u32>, frame: FrameId) {
        if !pcs.is_empty() && self.lines.frames[frame.0].line != 0 {
            self.lines.spans.push(Span {
                section,
                pcs,
                frame,
            });
        }
    }

    pub fn finish(mut self) -> Lines {
        let spans = &mut self.lines.spans;
        spans.sort_by_key(|span| (span.section, span.pcs.start));
        self.lines
    }
}

/// `a/./b` as `a/b`, so that one file has one name. `..` stays, since `a` may be a link.
fn without_detours(path: &str) -> String {
    let parts = path.split('/').filter(|&part| part != ".");
    parts.collect::<Vec<_>>().join("/")
}
