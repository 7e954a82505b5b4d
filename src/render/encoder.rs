//! What each format of rows is made of.

use std::io::{self, Write};

use arrow::array::RecordBatch;

/// Text is handed to the output in pieces of about this many bytes.
const CHUNK_BYTES: usize = 64 << 10;

/// What the reader's screen can show. JSON and CSV ignore it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Columns of text that a table, or one Markdown cell, may take. With `None`, only names that would
    /// push a table's other columns out of sight are shortened.
    pub width: Option<usize>,
    /// Whether even those, and the archives in paths, are written out.
    pub full_names: bool,
    /// Whether a table may use ANSI colours.
    pub color: bool,
}

impl Style {
    pub fn paint(self, color: anstyle::Style, text: &str) -> String {
        match self.color && !text.is_empty() {
            true => format!("{color}{text}{color:#}"),
            false => text.to_owned(),
        }
    }
}

/// One format's way of turning rows into text.
pub trait Encoder: Send {
    fn rows(&mut self, batch: &RecordBatch, out: &mut Output) -> io::Result<()>;
    fn finish(&mut self, _out: &mut Output) -> io::Result<()> {
        Ok(())
    }
}

/// Text on its way to a writer, so that encoders can append to a plain string.
pub struct Output<'a> {
    pub text: String,
    pub writer: &'a mut dyn Write,
}

impl Output<'_> {
    pub fn row_done(&mut self) -> io::Result<()> {
        if self.text.len() >= CHUNK_BYTES {
            self.drain()?;
        }
        Ok(())
    }

    pub fn drain(&mut self) -> io::Result<()> {
        self.writer.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}
