//! Several tables in one pass, so that each image is unpacked and each function analysed only once.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::error::Result;
use futures::executor::block_on_stream;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::filter::Filter;
use super::launched::Launched;
use super::pipeline::Pipeline;
use super::spread::{Job, spread};
use super::{Table, dictionary_of_text, find};
use crate::ingest::{OpenImage, Reader};
use crate::schema::TableDef;

#[derive(Default)]
pub struct Batches {
    /// Each with the name of its table.
    pub all: Vec<(&'static str, RecordBatch)>,
    /// Whether all that came before is of earlier images.
    pub begin_an_image: bool,
}

/// The pipelines have the same options.
pub struct Together(pub(super) Vec<(&'static str, Arc<Pipeline>)>);

impl Together {
    /// Of these tables, it takes whole those whose rows come from the inputs. Their text comes as dictionaries.
    /// With `targets`, it leaves out the images of all others.
    pub fn new<'a>(
        tables: impl Iterator<Item = &'a &'static TableDef>,
        targets: Option<&BTreeSet<String>>,
    ) -> Result<Self> {
        let is_wanted = targets.map(|it| Filter::among("arch", it)).transpose()?;
        let field = |field: &FieldRef| match field.data_type() {
            DataType::Utf8View => Arc::new((**field).clone().with_data_type(dictionary_of_text())),
            _ => field.clone(),
        };
        let part = |definition: &&'static TableDef| {
            let table = find(definition.name).filter(|table| !matches!(table, Table::Fixed(_)))?;
            let fields: Vec<_> = definition.arrow().fields().iter().map(field).collect();
            let has_arch = definition.has_column("image_id") && definition.has_column("arch");
            let pipeline = Pipeline::new(
                table,
                Schema::new(fields).into(),
                Vec::from_iter(is_wanted.clone().filter(|_| has_arch)),
                Default::default(),
            );
            Some((definition.name, pipeline))
        };
        let mut tables = Vec::from_iter(tables);
        tables.sort_by_key(|table| table.has_property("export", "last"));
        Ok(Self(tables.into_iter().filter_map(part).collect()))
    }

    pub fn has(&self, table: &str) -> bool {
        self.0.iter().any(|(name, _)| *name == table)
    }

    /// As the last scan of the inputs.
    pub fn run(self, inputs: &Arc<Reader>) -> impl Iterator<Item = Result<Batches>> + use<> {
        inputs.match_launches();
        inputs.report_profiles(false);
        block_on_stream(self.stream(inputs, true))
    }

    /// Each table's rows come in the order of its own scan.
    pub(super) fn stream(
        self,
        inputs: &Arc<Reader>,
        is_last: bool,
    ) -> BoxStream<'static, Result<Batches>> {
        let (of_images, others): (Vec<_>, Vec<_>) = (self.0.into_iter())
            .partition(|it| matches!(it.1.table, Table::Images(_) | Table::Functions { .. }));
        let alone = |(name, pipeline): (&'static str, Arc<Pipeline>)| {
            let named = move |batch| Batches {
                all: vec![(name, batch)],
                begin_an_image: false,
            };
            let batches = stream::iter([pipeline.run(inputs.clone(), false)]).try_flatten();
            batches.map_ok(named).boxed()
        };
        let shared = stream::iter([Pass::over(of_images, inputs, is_last)]).try_flatten();
        stream::select_all(others.into_iter().map(alone).chain([shared.boxed()])).boxed()
    }
}

/// Each table, with the ids of the images that it wants.
struct Pass(Vec<(&'static str, Arc<Pipeline>, HashSet<i64>)>);

impl Pass {
    fn over(
        tables: Vec<(&'static str, Arc<Pipeline>)>,
        inputs: &Arc<Reader>,
        is_last: bool,
    ) -> Result<BoxStream<'static, Result<Batches>>> {
        let listing = tables.first().map(|it| it.1.options.listing);
        let (mut images, mut pass) = (
            OpenImage::all(inputs, listing.unwrap_or_default()),
            Vec::new(),
        );
        for (name, pipeline) in tables {
            pipeline.table.report_gaps(inputs);
            let wanted = HashSet::from_iter(pipeline.among(images.clone())?.iter().map(|it| it.id));
            pass.push((name, pipeline, wanted));
        }
        images.retain(|image| pass.iter().any(|it| it.2.contains(&image.id)));
        if is_last {
            inputs.begin_last_scan(&images);
        }
        Ok(spread(Arc::new(Self(pass)), images, inputs, false))
    }

    fn wanting(&self, image_id: i64) -> impl Iterator<Item = (&'static str, &Pipeline)> {
        let wanting = self.0.iter().filter(move |it| it.2.contains(&image_id));
        wanting.map(|it| (it.0, &*it.1))
    }
}

impl Job for Pass {
    type Output = Batches;

    /// Each run gives some hundreds of arrays, so short ones would be dear.
    fn code_per_run(&self) -> usize {
        3 << 20
    }

    fn open(&self, images: &[Arc<OpenImage>]) -> Result<(Option<Batches>, Vec<Launched>)> {
        let (mut all, mut launched) = (Vec::new(), Vec::new());
        for image in images.chunks(1) {
            let mut options = None;
            for (name, pipeline) in self.wanting(image[0].id) {
                match pipeline.table {
                    Table::Images(_) => all.extend(pipeline.open(image)?.0.map(|it| (name, it))),
                    _ => options = Some(&pipeline.options),
                }
            }
            launched.extend(options.into_iter().flat_map(|it| it.functions_of(image)));
        }
        let begin_an_image = true;
        Ok((
            Some(Batches {
                all,
                begin_an_image,
            }),
            launched,
        ))
    }

    fn of_functions(&self, functions: &[Launched]) -> Result<Batches> {
        let mut batches = Batches::default();
        for functions in functions.chunk_by(|a, b| a.image.id == b.image.id) {
            for (name, pipeline) in self.wanting(functions[0].image.id) {
                let rows = pipeline.of_some(functions)?;
                batches.all.extend(rows.into_iter().map(|it| (name, it)));
            }
        }
        Ok(batches)
    }

    fn code_bytes_per_task(&self) -> usize {
        let sizes = self.0.iter().map(|it| it.1.code_bytes_per_task());
        sizes.fold(usize::MAX, usize::min)
    }
}
