//! One Parquet file on its way into an export.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::error::ArrowError;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::dataset::{footer, version_entry};
use crate::error::Error;
use crate::pending::Temporary;
use crate::tables::dictionary_of_text;

const ROW_GROUP_ROWS: usize = 256 << 10;
/// All tables are written at once, and each holds a row group.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// A file that is being written. Dropping it removes it.
pub struct Writing {
    writer: ArrowWriter<File>,
    schema: Arc<Schema>,
    pending: Pending,
}

/// A whole file that is not in place yet. Dropping it removes it.
pub struct Pending {
    hidden: Temporary,
    path: PathBuf,
}

impl Writing {
    pub fn start(path: PathBuf, schema: &Schema, is_narrowed: bool) -> Result<Self, Error> {
        let (file, hidden) = hidden_beside(&path).map_err(|it| unwritable(&path, it.kind()))?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            .set_dictionary_page_size_limit(ROW_GROUP_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_key_value_metadata(Some(vec![version_entry(is_narrowed)]));
        // Comparing every text is slow, and rows are not sorted by any.
        for name in schema
            .fields()
            .iter()
            .filter(|it| is_text(it))
            .map(|it| it.name())
        {
            properties = properties
                .set_column_statistics_enabled(name.as_str().into(), EnabledStatistics::None);
        }
        // Without Arrow's own schema, every engine reads our string views as plain strings.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let field = |field: &Arc<Field>| match is_text(field) {
            true => Field::clone(field).with_data_type(dictionary_of_text()),
            false => Field::clone(field),
        };
        let schema = Arc::new(Schema::new(
            schema.fields().iter().map(field).collect::<Vec<_>>(),
        ));
        let writer = ArrowWriter::try_new_with_options(file, schema.clone(), options)
            .map_err(|error| unwritable(&path, error))?;
        let pending = Pending { hidden, path };
        Ok(Self {
            writer,
            schema,
            pending,
        })
    }

    /// The columns are those of the schema that it was started with.
    pub fn write(&mut self, columns: Vec<ArrayRef>) -> Result<(), Error> {
        let encode = |column: ArrayRef| match column.data_type() {
            DataType::Utf8View => by_runs(&column),
            _ => Ok(column),
        };
        let write = || {
            let columns = columns.into_iter().map(encode);
            let batch =
                RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_, _>>()?)?;
            self.writer.write(&batch)?;
            match self.writer.memory_size() > ROW_GROUP_BYTES {
                true => self.writer.flush(),
                false => Ok(()),
            }
        };
        write().map_err(|error| unwritable(&self.pending.path, error))
    }

    pub fn finish(mut self, manifest: Option<KeyValue>) -> Result<Pending, Error> {
        let path = &self.pending.path;
        manifest
            .into_iter()
            .for_each(|entry| self.writer.append_key_value_metadata(entry));
        self.writer
            .finish()
            .map_err(|error| unwritable(path, error))?;
        self.writer
            .inner()
            .sync_all()
            .map_err(|error| unwritable(path, error))?;
        Ok(self.pending)
    }
}

fn is_text(field: &Field) -> bool {
    field.data_type() == &DataType::Utf8View
}

/// A dictionary with one entry for each run of rows that share their text, so that it is hashed once.
fn by_runs(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let (views, mut firsts) = (column.as_string_view().views(), Vec::<u32>::new());
    let key = |row: usize| {
        column.is_valid(row).then(|| {
            if firsts
                .last()
                .is_none_or(|&first| views[first as usize] != views[row])
            {
                firsts.push(row as u32);
            }
            firsts.len() as u32 - 1
        })
    };
    let keys: UInt32Array = (0..column.len()).map(key).collect();
    let texts = arrow::compute::take(column, &UInt32Array::from(firsts), None)?;
    Ok(Arc::new(DictionaryArray::try_new(keys, texts)?))
}

impl Pending {
    pub fn publish(self) -> Result<(), Error> {
        let Self { hidden, path } = self;
        match fs::rename(hidden.path(), &path) {
            // Another writer of this artifact finished first, and swept our copy away.
            Err(_) if footer(&path).is_ok() => {}
            outcome => outcome.map_err(|error| unwritable(&path, error))?,
        }
        // What killed writers left of this file is of no use now.
        let (folder, prefix) = hidden_prefix(&path);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

/// Spark, pandas and `*.parquet` all pass over a name of this form.
fn hidden_prefix(path: &Path) -> (&Path, String) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    (path.parent().unwrap_or(path), format!(".{stem}."))
}

fn hidden_beside(path: &Path) -> std::io::Result<(File, Temporary)> {
    let (folder, prefix) = hidden_prefix(path);
    fs::create_dir_all(folder)?;
    Temporary::file(folder, &prefix)
}

pub fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input {
        path: path.display().to_string(),
        message: format!("cannot write: {cause}"),
    }
}
