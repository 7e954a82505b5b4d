//! Record batches as text. Nothing here knows a query by name.

mod alignment;
mod card;
mod csv;
mod json;
mod junit;
mod layout;
mod listing;
mod markdown;
mod number;
mod page;
mod readable;
mod sarif;
mod table;
mod text;
mod value;

#[cfg(test)]
mod tests;

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

pub use alignment::{Alignment, Listed, Mark, Step};
pub use card::Card;
pub use json::json_document;
pub use junit::{TestCase, junit};
pub use layout::wrap;
pub use listing::{Listing, Sources};
pub use page::Page;
pub use readable::readable;
pub use sarif::Sarif;
pub use text::{markdown_safe, terminal_safe};
pub use value::{Object, cell_value, objects, row_objects, text};

/// Text is handed to the output in pieces of about this many bytes.
const CHUNK_BYTES: usize = 64 << 10;

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    Markdown,
}

/// What the reader's screen can show. JSON and CSV ignore it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Columns of text that a table, or one Markdown cell, may take. `None` never shortens.
    pub width: Option<usize>,
    /// Whether a table may use ANSI colours.
    pub color: bool,
}

/// One format's way of turning rows into text.
trait Encoder: Send {
    fn rows(&mut self, batch: &RecordBatch, out: &mut Output) -> io::Result<()>;
    fn finish(&mut self, _out: &mut Output) {}
}

/// Text on its way to a writer, so that encoders can append to a plain string.
struct Output<'a> {
    text: String,
    writer: &'a mut dyn Write,
}

impl Output<'_> {
    fn row_done(&mut self) -> io::Result<()> {
        if self.text.len() >= CHUNK_BYTES {
            self.drain()?;
        }
        Ok(())
    }

    fn drain(&mut self) -> io::Result<()> {
        self.writer.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}

/// Writes the batches of one result as they arrive, in bounded memory.
pub struct RowWriter<'a> {
    encoder: Box<dyn Encoder>,
    out: Output<'a>,
}

impl<'a> RowWriter<'a> {
    /// Writes nothing yet, so a query that fails before its first row leaves no header behind.
    pub fn new(format: Format, schema: SchemaRef, style: Style, out: &'a mut dyn Write) -> Self {
        let mut text = String::new();
        let encoder: Box<dyn Encoder> = match format {
            Format::Table => Box::new(table::Table::new(&schema, style)),
            Format::Json => Box::new(json::Json::array(&schema)),
            Format::Jsonl => Box::new(json::Json::lines(&schema)),
            Format::Csv => Box::new(csv::Csv::new(&schema, &mut text)),
            Format::Markdown => Box::new(markdown::Markdown::new(&schema, style, &mut text)),
        };
        let out = Output { text, writer: out };
        Self { encoder, out }
    }

    /// Adds rows, which must have the schema given to [`RowWriter::new`].
    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.encoder.rows(batch, &mut self.out)?;
        self.out.drain()
    }

    /// Writes what is still held back, and flushes the output.
    pub fn finish(mut self) -> io::Result<()> {
        self.encoder.finish(&mut self.out);
        self.out.drain()?;
        self.out.writer.flush()
    }
}
