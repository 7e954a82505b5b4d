//! Produces one table's batches, applying each filter as early as it can.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use regex::Regex;

use super::filter::{Filter, select};
use super::keys::Parent;
use super::launched::Launched;
use super::launches::Span;
use super::rows::RowSource;
use super::spread::{Job, in_background, spread};
use super::{Search, Table};
use crate::ingest::{LaunchOptions, ListingResources, OpenFunction, OpenImage, Reader};
use crate::names::NamePattern;

const ROWS_PER_BATCH: usize = 32 << 10;
const CODE_PER_RUN: usize = 1 << 20;

/// What the scope asks of a scan.
#[derive(Clone, Default)]
pub struct ScanOptions {
    /// Only the functions that it matches, and their callees.
    pub kernel: Option<NamePattern>,
    pub launch: LaunchOptions,
    pub listing: ListingResources,
    /// Of `sequences`, and of no other table.
    pub search: Option<Arc<Search>>,
}

impl ScanOptions {
    pub fn functions_of(&self, images: &[Arc<OpenImage>]) -> Vec<Launched> {
        let of_image = |image: &Arc<OpenImage>| {
            let mut functions = image.functions();
            (self.kernel.iter()).for_each(|it| keep_with_callees(&mut functions, it));
            Launched::all(functions, &self.launch)
        };
        images.iter().flat_map(of_image).collect()
    }
}

pub struct Pipeline {
    pub table: &'static Table,
    schema: SchemaRef,
    image_filters: Vec<Filter>,
    function_filters: Vec<Filter>,
    row_filters: Vec<Filter>,
    pub options: ScanOptions,
}

impl Pipeline {
    /// Gives each filter to the earliest level that has all of its columns.
    pub fn new(
        table: &'static Table,
        schema: SchemaRef,
        filters: Vec<Filter>,
        options: ScanOptions,
    ) -> Arc<Self> {
        let own = table.column_names();
        let (has_images, has_functions) = match table {
            Table::Fixed(_) | Table::Inputs(_) | Table::Launches { .. } => (false, false),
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
            options,
        })
    }

    /// The images that the filters on `path`, `arch` and the ids leave. None is unpacked.
    pub fn images(&self, inputs: &Arc<Reader>) -> Result<Vec<Arc<OpenImage>>> {
        self.table.report_gaps(inputs);
        self.among(OpenImage::all(inputs, self.options.listing))
    }

    pub fn among(&self, mut images: Vec<Arc<OpenImage>>) -> Result<Vec<Arc<OpenImage>>> {
        images.retain(|image| self.table.may_be_in(image));
        keep_matching(images, &self.image_filters)
    }

    /// The rows of those that it wants of some functions, which other tables read too.
    pub fn of_some(&self, functions: &[Launched]) -> Result<Vec<RecordBatch>> {
        let Table::Functions { of, .. } = self.table else {
            return Ok(Vec::new());
        };
        let places = Vec::from_iter((0..functions.len()).filter(|&at| of.accepts(&functions[at])));
        let places = select(places, &self.function_filters, |field, places| {
            Launched::key_column(field, places.iter().map(|&at| &functions[at]))
        })?;
        let runs = places.chunk_by(|a, b| a + 1 == *b);
        (runs.map(|run| self.of_functions(&functions[run[0]..][..run.len()]))).collect()
    }

    /// `is_limited` says that the first few rows may be all that is wanted, so nothing runs ahead.
    pub fn run(
        self: Arc<Self>,
        inputs: Arc<Reader>,
        is_limited: bool,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let images = match self.table {
            Table::Fixed(rows) => return Ok(self.once(*rows, ())),
            Table::Inputs(rows) => return Ok(self.once(*rows, inputs)),
            Table::Launches { rows, rows_of } => {
                let batch = move |(span, _)| self.clone().batch(*rows, span);
                let batches = stream::iter(Span::all(&inputs, *rows_of)).map(batch);
                return Ok(batches.buffered(rayon::current_num_threads()).boxed());
            }
            Table::Images(_) | Table::Functions { .. } => self.images(&inputs)?,
        };
        Ok(spread(self, images, &inputs, is_limited))
    }

    fn once<P: Send + 'static>(
        self: Arc<Self>,
        rows: &'static dyn RowSource<P>,
        parent: P,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        stream::once(self.batch(rows, parent)).boxed()
    }

    async fn batch<P: Send + 'static>(
        self: Arc<Self>,
        rows: &'static dyn RowSource<P>,
        parent: P,
    ) -> Result<RecordBatch> {
        in_background(move || rows.batch(&[parent], &self.row_filters, &self.schema)).await
    }
}

impl Job for Pipeline {
    type Output = RecordBatch;

    fn open(&self, images: &[Arc<OpenImage>]) -> Result<(Option<RecordBatch>, Vec<Launched>)> {
        Ok(match self.table {
            Table::Functions { of, .. } => {
                let mut functions = self.options.functions_of(images);
                functions.retain(|function| of.accepts(function));
                (None, keep_matching(functions, &self.function_filters)?)
            }
            Table::Images(rows) => {
                let batch = rows.batch(images, &self.row_filters, &self.schema)?;
                (Some(batch), Vec::new())
            }
            Table::Fixed(_) | Table::Inputs(_) | Table::Launches { .. } => (None, Vec::new()),
        })
    }

    fn code_bytes_per_task(&self) -> usize {
        match self.table {
            Table::Functions { bytes_per_row, .. } => bytes_per_row * ROWS_PER_BATCH,
            _ => usize::MAX,
        }
    }

    /// Rows that look at no code cost less than sharing them out would.
    fn code_per_run(&self) -> usize {
        let own = self.table.column_names();
        let has_only_keys = self.row_filters.is_empty()
            && (self.schema.fields().iter()).all(|it| !own.contains(&it.name().as_str()));
        match self.table {
            Table::Functions { rows, .. } if has_only_keys && rows.are_bare() => usize::MAX,
            _ => CODE_PER_RUN,
        }
    }

    fn of_functions(&self, functions: &[Launched]) -> Result<RecordBatch> {
        match self.table {
            _ if let Some(search) = &self.options.search => {
                search.batch(functions, &self.row_filters, &self.schema)
            }
            Table::Functions { rows, .. } => rows.batch(functions, &self.row_filters, &self.schema),
            _ => Ok(RecordBatch::new_empty(self.schema.clone())),
        }
    }
}

fn keep_with_callees(functions: &mut Vec<OpenFunction>, pattern: &Regex) {
    let mut is_kept = vec![false; functions.len()];
    for function in functions.iter() {
        if pattern.is_match(&function.mangled()) || pattern.is_match(&function.name().demangled) {
            for &index in function.callees().functions.iter().chain([&function.index]) {
                is_kept[index] = true;
            }
        }
    }
    functions.retain(|function| is_kept[function.index]);
}

fn keep_matching<P: Parent>(parents: Vec<P>, filters: &[Filter]) -> Result<Vec<P>> {
    select(parents, filters, |field, parents| {
        P::key_column(field, parents.iter())
    })
}
