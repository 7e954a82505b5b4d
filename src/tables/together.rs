//! Whole tables in one pass, so that each image is unpacked and each function analysed only once.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use futures::executor::block_on_stream;

use super::pipeline::Pipeline;
use super::spread::{Job, spread};
use super::{Table, find};
use crate::ingest::{Inputs, LaunchOptions, OpenFunction, OpenImage};
use crate::schema::TableDef;

/// Batches, each with the name of its table.
type Batches = Vec<(&'static str, RecordBatch)>;

pub struct Together(Vec<(&'static str, &'static Table, Arc<Pipeline>)>);

impl Together {
    /// Of these tables, it takes those whose rows come from images or their functions.
    pub fn new(tables: &[&'static TableDef]) -> Self {
        let part = |definition: &&'static TableDef| {
            let table = find(definition.name)
                .filter(|table| matches!(table, Table::Images(_) | Table::Functions { .. }))?;
            let pipeline = Pipeline::new(table, definition.arrow(), Vec::new());
            Some((definition.name, table, pipeline))
        };
        let mut parts: Vec<_> = tables.iter().filter_map(part).collect();
        // `kernels` goes last, since it sums up what other tables work out in full.
        parts.sort_by_key(|(name, ..)| *name == "kernels");
        Self(parts)
    }

    pub fn has(&self, table: &str) -> bool {
        self.0.iter().any(|(name, ..)| *name == table)
    }

    /// Each table's rows come in the order of its own scan.
    pub fn run(self, inputs: &Arc<Inputs>) -> impl Iterator<Item = Result<Batches>> {
        inputs.begin_last_scan();
        let mut images = OpenImage::all(inputs, LaunchOptions::default());
        images.retain(|image| self.0.iter().any(|(_, table, _)| table.may_be_in(image)));
        (self.0.iter()).for_each(|(_, table, _)| table.report_gaps(inputs));
        block_on_stream(spread(Arc::new(self), images, inputs.work.clone(), false))
    }
}

impl Job for Together {
    type Output = Batches;

    fn open(&self, image: Arc<OpenImage>) -> Result<(Option<Batches>, Vec<OpenFunction>)> {
        let mut batches = Vec::new();
        for (name, table, pipeline) in &self.0 {
            if let Table::Images(_) = table {
                batches.extend(pipeline.open(image.clone())?.0.map(|batch| (*name, batch)));
            }
        }
        Ok((Some(batches), image.functions()))
    }

    fn of_functions(&self, functions: &[OpenFunction]) -> Result<Batches> {
        let mut batches = Vec::new();
        for (name, table, pipeline) in &self.0 {
            let Table::Functions { of, .. } = table else {
                continue;
            };
            let runs = functions.split(|function| !of.accepts(function));
            for run in runs.filter(|run| run.first().is_some_and(|it| of.may_be_in(&it.image))) {
                batches.push((*name, pipeline.of_functions(run)?));
            }
        }
        Ok(batches)
    }

    fn code_bytes_per_task(&self) -> usize {
        let sizes = self.0.iter().map(|(.., it)| it.code_bytes_per_task());
        sizes.fold(usize::MAX, usize::min)
    }
}
