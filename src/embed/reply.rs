//! An answer, as a host reads it and has it drawn.

use std::path::Path;

use clap::ValueEnum;

use crate::answer::{Answer, Layout, Section};
use crate::cli::{self, Format, OutputArgs};
use crate::commands::public;
use crate::engine::Rows;
use crate::error::Error;
use crate::render::{self, Style};

/// What a [`Call`](super::Call) gives.
pub struct Reply {
    /// Its sections, diagnostics and verdict.
    pub answer: Answer,
    /// The settings that its statements changed. One that they reset has no text.
    pub settings: Vec<(&'static str, String)>,
}

impl Reply {
    pub(super) fn new(answer: Answer, settings: Vec<(&'static str, String)>) -> Self {
        Self { answer, settings }
    }

    /// The section that `--format csv` writes last.
    pub fn flat(&self) -> Option<&Section> {
        self.answer.sections.iter().rfind(|it| it.is_flat())
    }

    /// Reads the sections that stream, so that the answer is final and can be drawn many times.
    pub fn settle(&mut self) -> Result<(), Error> {
        (self.answer.sections.iter_mut()).try_for_each(Section::settle)?;
        self.check_unchanged()
    }

    /// Fails if an input was written to while the rows were read.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        (self.answer.lease.iter()).try_for_each(|it| it.connection.check_unchanged())
    }

    /// What the program prints in a format. Only a table heeds the width.
    pub fn render(&self, format: &str, width: Option<usize>) -> Result<Vec<u8>, Error> {
        let (mut out, color) = (Vec::new(), false);
        let drawn = cli::draw(
            &self.answer,
            named(format)?,
            Style {
                width,
                color,
                ..Style::default()
            },
            &mut out,
        );
        drawn.map(|()| out).map_err(public)
    }

    /// As `-o` does, it writes a whole file or none, and never over an input.
    pub fn write(&self, format: &str, path: &Path) -> Result<(), Error> {
        cli::write_report(&self.answer, named(format)?, path).map_err(public)
    }
}

fn named(format: &str) -> Result<Format, Error> {
    Format::from_str(format, false).map_err(Error::Query)
}

/// The format that `-o` takes a file's name to ask for.
pub fn format_of(path: &Path) -> Option<String> {
    let args = OutputArgs {
        output: Some(path.to_owned()),
        ..OutputArgs::default()
    };
    Some(args.format().to_possible_value()?.get_name().to_owned())
}

/// Some rows, as a terminal shows them.
pub fn table(rows: Rows, width: Option<usize>) -> Result<Vec<u8>, Error> {
    let mut answer = Answer::default();
    (answer.sections).push(Section::new("rows", Layout::Table, rows));
    let (mut out, color) = (Vec::new(), false);
    let style = Style {
        width,
        color,
        ..Style::default()
    };
    let drawn = render::terminal(&answer, render::Format::Table, style, &mut out);
    drawn.map(|()| out).map_err(public)
}
