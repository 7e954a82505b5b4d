//! A named part of an answer: its rows, the SQL that gives them, and how people are shown them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::engine::{Access, Connection, Rows, Statement};
use crate::error::Error;
use crate::value::{self, Object};

/// How a section is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// It serves a verdict or a document, and is not drawn.
    #[default]
    Data,
    /// Under a title, it is left out if it has no rows.
    Table,
    /// Sentences in a column `text`, set apart.
    Paragraph,
    /// The same, but only for a terminal.
    Hint,
    /// The same, straight under the title.
    Lines,
    /// A card for each row, which holds the `CardLines` with its `function_id`.
    Cards,
    CardLines,
    /// If they are folded, each function stands for its template. If they are measured, a `weight`
    /// is a share of the time.
    Findings {
        are_folded: bool,
        are_measured: bool,
    },
    Listing {
        quotes_source: bool,
    },
    /// One kernel's instructions, as a unified diff.
    Hunks,
    Violations,
    /// One of those in `page/src/types.d.ts`.
    Dataset,
}

/// How the figures of a column are drawn. All but `Depths` and `Mark` take percentages.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chart {
    /// It is full at this many characters.
    Bar(usize),
    Gauge,
    /// Of a list, as are the next three.
    Sparkline,
    /// A sparkline whose columns may touch the line above.
    Profile,
    /// A sparkline that is blank at 0.
    Spikes,
    Depths,
    Mark,
}

/// Some rows of an answer.
#[derive(Default)]
pub struct Section {
    /// Such as `summary`. The flat rows of any command are `rows`.
    pub name: String,
    /// Its heading, for people.
    pub title: Option<String>,
    /// A script that gives the rows which it is made from. Empty if no query does.
    pub sql: String,
    pub(crate) layout: Layout,
    pub(crate) charts: &'static [(&'static str, Chart)],
    pub(crate) footer: Option<String>,
    pub(crate) rows: Rows,
    /// In place of `rows`, a query that runs as it is read, and its name.
    pub(crate) stream: Option<(Connection, Statement, Access, String)>,
    /// The error that it is, if a stream has been read and had no rows.
    pub(crate) expectation: Option<&'static str>,
    /// One more than the rows that the stream last gave; 0 before it is read.
    streamed: AtomicUsize,
    failure: std::sync::OnceLock<String>,
}

type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch, Error>> + Send + 'a>;

impl Section {
    /// Its columns and rows. A large section streams: each reading runs its query, in bounded memory.
    pub fn read(&self) -> Result<(SchemaRef, Batches<'_>), Error> {
        let Some((connection, statement, access, query)) = &self.stream else {
            let batches = self.rows.batches.iter().cloned().map(Ok);
            return Ok((self.rows.schema.clone(), Box::new(batches)));
        };
        let fail = |error: &Error| _ = self.failure.set(error.to_string());
        let rows = connection.execute(statement.clone(), *access);
        let rows = rows
            .map_err(|error| error.in_query(query))
            .inspect_err(fail)?;
        self.streamed.store(1, Relaxed);
        let note = move |batch: &Result<RecordBatch, _>| {
            let count = batch
                .as_ref()
                .inspect_err(|it| fail(it))
                .map_or(0, RecordBatch::num_rows);
            self.streamed.fetch_add(count, Relaxed);
        };
        Ok((rows.schema(), Box::new(rows.inspect(note))))
    }

    /// All its rows at once.
    pub fn batches(&self) -> Result<Vec<RecordBatch>, Error> {
        self.read()?.1.collect()
    }

    /// Reads its stream once, and keeps the rows.
    pub(crate) fn settle(&mut self) -> Result<(), Error> {
        let (schema, batches) = self.read()?;
        let batches = batches.collect::<Result<_, _>>()?;
        (self.rows, self.stream) = (Rows { schema, batches }, None);
        if !self.rows.is_empty() {
            *self.streamed.get_mut() = 0;
        }
        Ok(())
    }

    /// Whether formats of plain rows, such as CSV, write it.
    pub(crate) fn is_flat(&self) -> bool {
        matches!(
            self.layout,
            Layout::Table | Layout::Violations | Layout::Listing { .. }
        )
    }

    pub(crate) fn new(name: &str, layout: Layout, rows: Rows) -> Self {
        let name = name.to_owned();
        Self {
            name,
            layout,
            rows,
            ..Self::default()
        }
    }

    pub(crate) fn text(layout: Layout, lines: impl IntoIterator<Item = impl ToString>) -> Self {
        let lines = Vec::from_iter(lines.into_iter().map(|line| [line.to_string()]));
        Self::new("text", layout, Rows::of_texts(["text"], &lines))
    }

    pub(crate) fn titled(&mut self, title: impl ToString) -> &mut Self {
        self.title = Some(title.to_string());
        self
    }

    /// Its rows, or those that its stream has given.
    pub(crate) fn count(&self) -> usize {
        self.rows.len() + self.streamed.load(Relaxed).saturating_sub(1)
    }

    pub(crate) fn objects(&self) -> Vec<Object> {
        value::objects(&self.rows.batches)
    }

    /// Why its stream leaves the answer in doubt.
    pub(super) fn fault(&self) -> Option<&str> {
        let unmet = (self.expectation).filter(|_| self.streamed.load(Relaxed) == 1);
        self.failure.get().map(String::as_str).or(unmet)
    }
}
