//! One Parquet file on its way into an export.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tempfile::NamedTempFile;

use crate::dataset::{footer, version_entry};
use crate::error::Error;

const ROW_GROUP_ROWS: usize = 256 << 10;
/// Long names repeat, so they should stay in the dictionary.
const DICTIONARY_BYTES: usize = 32 << 20;

/// A whole file that is not in place yet. Dropping it removes it.
pub struct Pending {
    file: NamedTempFile,
    path: PathBuf,
}

impl Pending {
    pub fn write(
        path: PathBuf,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch, Error>>,
        manifest: Option<KeyValue>,
    ) -> Result<Self, Error> {
        let failed = |error: ParquetError| unwritable(&path, error);
        let file = hidden_beside(&path).map_err(|error| unwritable(&path, error.kind()))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_key_value_metadata(Some(
                [version_entry()].into_iter().chain(manifest).collect(),
            ));
        // Without Arrow's own schema, every engine reads our string views as plain strings.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let mut writer =
            ArrowWriter::try_new_with_options(file.as_file(), schema, options).map_err(failed)?;
        for batch in batches {
            writer.write(&batch?).map_err(failed)?;
        }
        writer.close().map_err(failed)?;
        file.as_file()
            .sync_all()
            .map_err(|error| unwritable(&path, error))?;
        Ok(Self { file, path })
    }

    pub fn publish(self) -> Result<(), Error> {
        let Self { file, path } = self;
        match file.persist(&path) {
            // Another writer of this artifact finished first, and swept our copy away.
            Err(_) if footer(&path).is_ok() => {}
            outcome => drop(outcome.map_err(|error| unwritable(&path, error.error))?),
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

fn hidden_beside(path: &Path) -> std::io::Result<NamedTempFile> {
    let (folder, prefix) = hidden_prefix(path);
    fs::create_dir_all(folder)?;
    // Not a private temporary file: other users' engines must be able to read it.
    tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(".tmp")
        .make_in(folder, |path| File::create_new(path))
}

pub fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input {
        path: path.display().to_string(),
        message: format!("cannot write: {cause}"),
    }
}
