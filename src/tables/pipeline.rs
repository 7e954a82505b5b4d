//! Produces one table's batches, applying each filter as early as it can.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::Table;
use super::filter::{Filter, select};
use super::keys::Parent;
use super::rows::RowSource;
use super::spread::{Job, in_background, spread};
use crate::ingest::{Inputs, LaunchOptions, OpenFunction, OpenImage};

const ROWS_PER_BATCH: usize = 32 << 10;

pub struct Pipeline {
    table: &'static Table,
    schema: SchemaRef,
    image_filters: Vec<Filter>,
    function_filters: Vec<Filter>,
    row_filters: Vec<Filter>,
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
        images.retain(|image| self.table.may_be_in(image));
        self.table.report_gaps(inputs);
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
        Ok(spread(self, images, inputs.work.clone(), is_limited))
    }

    pub fn once<P: Send + 'static>(
        self: Arc<Self>,
        rows: &'static dyn RowSource<P>,
        parent: P,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        stream::once(in_background(move || {
            rows.batch(&[parent], &self.row_filters, &self.schema)
        }))
        .boxed()
    }
}

impl Job for Pipeline {
    type Output = RecordBatch;

    fn open(&self, image: Arc<OpenImage>) -> Result<(Option<RecordBatch>, Vec<OpenFunction>)> {
        Ok(match self.table {
            Table::Functions { of, .. } => {
                let mut functions = image.functions();
                functions.retain(|function| of.accepts(function));
                (None, keep_matching(functions, &self.function_filters)?)
            }
            Table::Images(rows) => {
                let batch = rows.batch(&[image], &self.row_filters, &self.schema)?;
                (Some(batch), Vec::new())
            }
            Table::Fixed(_) | Table::Inputs(_) => (None, Vec::new()),
        })
    }

    fn code_bytes_per_task(&self) -> usize {
        match self.table {
            Table::Functions { bytes_per_row, .. } => bytes_per_row * ROWS_PER_BATCH,
            _ => usize::MAX,
        }
    }

    fn of_functions(&self, functions: &[OpenFunction]) -> Result<RecordBatch> {
        match self.table {
            Table::Functions { rows, .. } => rows.batch(functions, &self.row_filters, &self.schema),
            _ => Ok(RecordBatch::new_empty(self.schema.clone())),
        }
    }
}

fn keep_matching<P: Parent>(parents: Vec<P>, filters: &[Filter]) -> Result<Vec<P>> {
    select(parents, filters, |field, parents| {
        P::key_column(field, parents.iter())
    })
}
