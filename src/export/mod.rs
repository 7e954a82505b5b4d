//! Writes artifacts to an export, so that no kill, full disk or other writer can leave half of one.
//!
//! Each file is written under a hidden name and synced. All are then renamed, that of `artifacts`
//! last. Writers of one artifact produce the same files, so it does not matter whose rename wins.

mod pending;
mod tables;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::file::metadata::KeyValue;

use crate::dataset::{ARTIFACTS, Counts, IdShift, Key, LABELS, Manifest, PROBLEMS, footer};
use crate::engine::{self, Access, Session};
use crate::error::Error;
use crate::ingest::{content_hash, is_export};
use crate::schema::{self, TableDef};
use pending::{Pending, unwritable};
use tables::{ALWAYS, REFERENCE, choose};

pub struct Exporter {
    folder: PathBuf,
    labels: BTreeMap<String, String>,
    /// In the order in which their files are put in place.
    tables: Vec<&'static TableDef>,
}

/// What an export did for one artifact.
pub struct Exported {
    pub key: Key,
    /// None were needed if it was already there.
    pub tables_written: usize,
}

impl Exporter {
    pub fn new(
        folder: &Path,
        labels: BTreeMap<String, String>,
        tables: &[String],
    ) -> Result<Self, Error> {
        let names = [LABELS, PROBLEMS]
            .into_iter()
            .chain(choose(tables)?)
            .chain([ARTIFACTS]);
        let tables = names.filter_map(schema::table).collect();
        Ok(Self {
            folder: folder.to_owned(),
            labels,
            tables,
        })
    }

    /// Writes those of the input's files that are not there whole. Opens it in `session` if any is.
    pub fn export(&self, session: &mut Session, input: &Path) -> Result<Exported, Error> {
        let path = input.to_string_lossy().into_owned();
        let refusal = |message: String| Error::Input {
            path: path.clone(),
            message,
        };
        if is_export(input) {
            return Err(refusal(
                "it is an export; to merge exports, copy one folder over the other".to_owned(),
            ));
        }
        let key = Key::new(
            &content_hash(input).map_err(|fault| refusal(fault.message))?,
            &path,
            &self.labels,
        );
        let is_missing = |table: &&TableDef| footer(&key.file(&self.folder, table.name)).is_err();
        let missing: Vec<_> = self.tables.iter().copied().filter(is_missing).collect();
        if !missing.is_empty() {
            session.reopen(&[input.to_owned()])?;
            if session.has_empty_input() {
                return Err(refusal("no CUDA code was found in the folder".to_owned()));
            }
            self.prepare(session)?;
            let written = missing
                .iter()
                .map(|table| self.write_table(session, table, key, &path));
            for file in written.collect::<Result<Vec<_>, _>>()? {
                file.publish()?;
            }
        }
        Ok(Exported {
            key,
            tables_written: missing.len(),
        })
    }

    /// Makes the folder an export, if it is not one yet.
    fn prepare(&self, session: &Session) -> Result<(), Error> {
        for table in ALWAYS.map(|table| self.folder.join(table)) {
            fs::create_dir_all(&table).map_err(|error| unwritable(&table, error))?;
        }
        for table in REFERENCE.into_iter().filter_map(schema::table) {
            let path = self
                .folder
                .join(table.name)
                .join(format!("{}.parquet", table.name));
            if !path.exists() {
                Pending::write(path, table.arrow(), all_rows(session, table)?, None)?.publish()?;
            }
        }
        Ok(())
    }

    fn write_table(
        &self,
        session: &Session,
        table: &'static TableDef,
        key: Key,
        path: &str,
    ) -> Result<Pending, Error> {
        let schema = with_artifact_id(table);
        let store = |batch: Result<RecordBatch, Error>| {
            let batch = batch?;
            let column = |field: &Arc<Field>| {
                let only_artifact =
                    || Arc::new(Int64Array::from_value(1, batch.num_rows())) as ArrayRef;
                let column = batch
                    .column_by_name(field.name())
                    .cloned()
                    .unwrap_or_else(only_artifact);
                IdShift::to_store(key).apply(table.name, field.name(), column)
            };
            RecordBatch::try_new(schema.clone(), schema.fields().iter().map(column).collect())
                .map_err(arrow_error)
        };
        let file = key.file(&self.folder, table.name);
        if table.name == LABELS {
            return Pending::write(
                file,
                schema.clone(),
                [self.label_rows()].into_iter().map(store),
                None,
            );
        }
        let manifest = (table.name == ARTIFACTS).then(|| self.manifest(session, path));
        Pending::write(
            file,
            schema.clone(),
            all_rows(session, table)?.map(store),
            manifest,
        )
    }

    fn label_rows(&self) -> Result<RecordBatch, Error> {
        let labels: ArrayRef = Arc::new(StringViewArray::from_iter_values(self.labels.keys()));
        let values: ArrayRef = Arc::new(StringViewArray::from_iter_values(self.labels.values()));
        RecordBatch::try_from_iter([("label", labels), ("label_value", values)])
            .map_err(arrow_error)
    }

    fn manifest(&self, session: &Session, path: &str) -> KeyValue {
        let manifest = Manifest {
            path: path.to_owned(),
            labels: self.labels.clone(),
            counts: session
                .inputs()
                .next()
                .map_or_else(Counts::default, |inputs| Counts::of(inputs)),
            problems: session.problems().len(),
        };
        KeyValue::new(
            Manifest::KEY.to_owned(),
            serde_json::json!(manifest).to_string(),
        )
    }
}

fn all_rows<'a>(session: &'a Session, table: &TableDef) -> Result<engine::RowStream<'a>, Error> {
    let statement = engine::parse(&format!("select * from {}", table.name))?.remove(0);
    session.execute(statement, Access::ReadOnly)
}

fn with_artifact_id(table: &TableDef) -> SchemaRef {
    let added = (!table.has_column("artifact_id"))
        .then(|| Arc::new(Field::new("artifact_id", DataType::Int64, false)));
    Arc::new(Schema::new(
        table
            .arrow()
            .fields()
            .iter()
            .cloned()
            .chain(added)
            .collect::<Vec<_>>(),
    ))
}

fn arrow_error(error: arrow::error::ArrowError) -> Error {
    Error::Query(error.to_string())
}
