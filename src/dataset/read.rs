//! Reads one Parquet file of an export.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::IdShift;
use super::layout::{FORMAT_VERSION, VERSION_KEY};
use crate::error::Error;

const ROWS_PER_BATCH: usize = 8192;

/// Opens a file and reads its footer. Fails if it is damaged, or in a format newer than ours.
pub fn footer(path: &Path) -> Result<(File, ParquetMetaData), Error> {
    let file = File::open(path).map_err(|error| damaged(path, error))?;
    let options =
        ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
    let metadata = reader
        .parse_and_finish(&file)
        .map_err(|error| damaged(path, error))?;
    let message = match footer_value(&metadata, VERSION_KEY) {
        Some(version)
            if version
                .parse()
                .is_ok_and(|version: u32| version <= FORMAT_VERSION) =>
        {
            return Ok((file, metadata));
        }
        Some(version) => format!(
            "it is in export format version {version}, and this cuxray reads up to {FORMAT_VERSION}; upgrade it"
        ),
        None => format!("its footer has no {VERSION_KEY}, so `cuxray export` did not write it"),
    };
    let path = path.display().to_string();
    Err(Error::Input { path, message })
}

pub fn footer_value<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let entries = metadata.file_metadata().key_value_metadata()?;
    entries
        .iter()
        .find(|entry| entry.key == key)?
        .value
        .as_deref()
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message = format!("cannot be read ({cause}); delete it and export its artifact again");
    let path = path.display().to_string();
    Error::Input { path, message }
}

/// The columns in `wanted`. One that the release that wrote the file did not have is NULL.
pub fn batches(
    path: &Path,
    table: &'static str,
    wanted: SchemaRef,
    shift: IdShift,
) -> Result<impl Iterator<Item = Result<RecordBatch, Error>> + use<>, Error> {
    let (file, metadata) = footer(path)?;
    let open = || {
        let stored = ArrowReaderMetadata::try_new(Arc::new(metadata), ArrowReaderOptions::new())?;
        let fields = stored.schema().fields();
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(
            fields.iter().map(with_views).collect::<Vec<_>>(),
        )));
        let present =
            (0..fields.len()).filter(|&index| wanted.index_of(fields[index].name()).is_ok());
        let projection = ProjectionMask::roots(stored.parquet_schema(), present);
        let viewed = ArrowReaderMetadata::try_new(stored.metadata().clone(), options)?;
        (ParquetRecordBatchReaderBuilder::new_with_metadata(file, viewed))
            .with_projection(projection)
            .with_batch_size(ROWS_PER_BATCH)
            .build()
    };
    let reader = open().map_err(|error| damaged(path, error))?;
    let path = path.to_owned();
    Ok(reader.map(move |batch| {
        batch
            .and_then(|batch| conform(&batch, table, &wanted, shift))
            .map_err(|error| damaged(&path, error))
    }))
}

fn with_views(field: &Arc<Field>) -> Field {
    match field.data_type() {
        DataType::Utf8 => Field::clone(field).with_data_type(DataType::Utf8View),
        _ => Field::clone(field),
    }
}

fn conform(
    batch: &RecordBatch,
    table: &str,
    wanted: &SchemaRef,
    shift: IdShift,
) -> Result<RecordBatch, ArrowError> {
    let column = |field: &Arc<Field>| match batch.column_by_name(field.name()) {
        Some(column) => Ok(shift.apply(
            table,
            field.name(),
            arrow::compute::cast(column, field.data_type())?,
        )),
        None => Ok(new_null_array(field.data_type(), batch.num_rows())),
    };
    let columns = wanted
        .fields()
        .iter()
        .map(column)
        .collect::<Result<_, ArrowError>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(wanted.clone(), columns, &options)
}
