//! Produces a table's batches on all cores, in order and in bounded memory.
//!
//! One task opens an image, filters its functions and makes the first batch. Most images end there.
//! The rest of a large one is split into further tasks, so that it too keeps every core busy.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::exec_datafusion_err;
use datafusion::error::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::filter::{Filter, select};
use super::keys::Parent;
use super::rows::RowSource;
use super::{Of, Table};
use crate::ingest::{Inputs, LaunchOptions, OpenFunction, OpenImage, Work};

const ROWS_PER_BATCH: usize = 32 << 10;
const MOST_CODE_PER_BATCH: usize = 4 << 20;
/// Images differ in size, so threads need some slack to stay busy behind a large one.
const TASKS_PER_THREAD: usize = 4;

pub struct Pipeline {
    table: &'static Table,
    schema: SchemaRef,
    image_filters: Vec<Filter>,
    function_filters: Vec<Filter>,
    row_filters: Vec<Filter>,
}

/// What opening an image leaves to do.
enum Piece {
    Done(RecordBatch),
    Pending(Vec<OpenFunction>),
}

impl Pipeline {
    /// Gives each filter to the earliest level that has all of its columns.
    pub fn new(table: &'static Table, schema: SchemaRef, filters: Vec<Filter>) -> Arc<Self> {
        let own = table.column_names();
        let (has_images, has_functions) = match table {
            Table::Fixed(_) | Table::Inputs(_) => (false, false),
            Table::Images(_) => (true, false),
            Table::Functions { .. } => (true, true),
        };
        let (image_filters, rest) = filters.into_iter().partition(|filter: &Filter| {
            has_images
                && filter.reads_only(|name| {
                    !own.contains(&name) && <Arc<OpenImage>>::key(name).is_some()
                })
        });
        let (function_filters, row_filters) = Vec::into_iter(rest).partition(|filter: &Filter| {
            has_functions && filter.reads_only(|name| !own.contains(&name))
        });
        Arc::new(Self {
            table,
            schema,
            image_filters,
            function_filters,
            row_filters,
        })
    }

    /// The images that the filters on `path`, `arch` and the ids leave. None is unpacked.
    pub fn images(
        &self,
        inputs: &Arc<Inputs>,
        launch: LaunchOptions,
    ) -> Result<Vec<Arc<OpenImage>>> {
        let mut images = OpenImage::all(inputs, launch);
        if let Table::Functions { of, .. } = self.table {
            images.retain(|image| of.may_be_in(image));
            if matches!(of, Of::Sass | Of::Kernels) {
                inputs.report_unassembled();
            }
        }
        keep_matching(images, &self.image_filters)
    }

    /// `is_limited` says that the first few rows may be all that is wanted, so nothing runs ahead.
    pub fn run(
        self: Arc<Self>,
        inputs: Arc<Inputs>,
        launch: LaunchOptions,
        is_limited: bool,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let images = match self.table {
            Table::Fixed(rows) => return Ok(self.once(*rows, ())),
            Table::Inputs(rows) => return Ok(self.once(*rows, inputs)),
            Table::Images(_) | Table::Functions { .. } => self.images(&inputs, launch)?,
        };
        let window = if is_limited {
            1
        } else {
            TASKS_PER_THREAD * rayon::current_num_threads()
        };
        let mut progress = Progress::new(
            inputs.work.clone(),
            images.iter().map(|image| image.entry.size()).sum(),
        );
        let opener = self.clone();
        let pieces = stream::iter(images)
            .map(move |image| {
                let (pipeline, size) = (opener.clone(), image.entry.size());
                in_background(move || Ok((size, pipeline.open(image)?)))
            })
            .buffered(window)
            .map_ok(move |(size, pieces)| {
                progress.advance(size);
                stream::iter(pieces).map(Ok)
            })
            .try_flatten();
        let batches = pieces.map_ok(move |piece| {
            let pipeline = self.clone();
            async move {
                match piece {
                    Piece::Done(batch) => Ok(batch),
                    Piece::Pending(functions) => {
                        in_background(move || pipeline.of_functions(&functions)).await
                    }
                }
            }
        });
        Ok(batches.try_buffered(window).boxed())
    }

    fn once<P: Send + 'static>(
        self: Arc<Self>,
        rows: &'static dyn RowSource<P>,
        parent: P,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        stream::once(in_background(move || {
            rows.batch(&[parent], &self.row_filters, &self.schema)
        }))
        .boxed()
    }

    fn open(&self, image: Arc<OpenImage>) -> Result<Vec<Piece>> {
        let (of, bytes_per_row) = match self.table {
            Table::Functions {
                of, bytes_per_row, ..
            } => (of, bytes_per_row),
            Table::Images(rows) => {
                return Ok(vec![Piece::Done(rows.batch(
                    &[image],
                    &self.row_filters,
                    &self.schema,
                )?)]);
            }
            Table::Fixed(_) | Table::Inputs(_) => return Ok(Vec::new()),
        };
        let mut functions = image.functions();
        functions.retain(|function| of.accepts(function));
        let functions = keep_matching(functions, &self.function_filters)?;
        let mut chunks = split(
            functions,
            (bytes_per_row * ROWS_PER_BATCH).min(MOST_CODE_PER_BATCH),
        )
        .into_iter();
        let first = chunks
            .next()
            .map(|first| self.of_functions(&first))
            .transpose()?;
        Ok(first
            .map(Piece::Done)
            .into_iter()
            .chain(chunks.map(Piece::Pending))
            .collect())
    }

    fn of_functions(&self, functions: &[OpenFunction]) -> Result<RecordBatch> {
        match self.table {
            Table::Functions { rows, .. } => rows.batch(functions, &self.row_filters, &self.schema),
            _ => Ok(RecordBatch::new_empty(self.schema.clone())),
        }
    }
}

impl Table {
    /// The columns that are not shared keys.
    pub(super) fn column_names(&self) -> Vec<&'static str> {
        match self {
            Self::Fixed(rows) => rows.column_names(),
            Self::Inputs(rows) => rows.column_names(),
            Self::Images(rows) => rows.column_names(),
            Self::Functions { rows, .. } => rows.column_names(),
        }
    }
}

fn keep_matching<P: Parent>(parents: Vec<P>, filters: &[Filter]) -> Result<Vec<P>> {
    select(parents, filters, |field, parents| {
        P::key_column(field, parents.iter())
    })
}

/// Runs of functions with about `code_bytes` of code in each.
fn split(functions: Vec<OpenFunction>, code_bytes: usize) -> Vec<Vec<OpenFunction>> {
    let (mut chunks, mut filled) = (Vec::<Vec<_>>::new(), 0);
    for function in functions {
        filled += function.code_size();
        match chunks.last_mut().filter(|_| filled <= code_bytes) {
            Some(chunk) => chunk.push(function),
            None => {
                filled = function.code_size();
                chunks.push(vec![function]);
            }
        }
    }
    chunks
}

/// Starts `task` on the thread pool when first polled, unless the query has ended by its turn.
async fn in_background<T: Send + 'static>(
    task: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    rayon::spawn_fifo(move || {
        if !sender.is_closed()
            && let Ok(result) = catch_unwind(AssertUnwindSafe(task))
        {
            let _ = sender.send(result);
        }
    });
    (receiver.await).unwrap_or_else(|_| {
        Err(exec_datafusion_err!(
            "a bug in cuxray stopped this query; please report it"
        ))
    })
}

/// A scan's part of the progress bar. It completes when dropped, since a scan may end early.
struct Progress {
    work: Arc<Work>,
    left: u64,
}

impl Progress {
    fn new(work: Arc<Work>, bytes: u64) -> Self {
        work.bytes_planned.add(bytes);
        Self { work, left: bytes }
    }

    fn advance(&mut self, bytes: u64) {
        self.work.bytes_scanned.add(bytes);
        self.left -= bytes;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.advance(self.left);
    }
}
