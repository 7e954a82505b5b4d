//! Writes artifacts to an export, so that no kill, full disk or other writer can leave half of one.
//!
//! Each file is written under a hidden name and synced. All are then renamed, that of `artifacts`
//! last. Writers of one artifact produce the same files, so it does not matter whose rename wins.

mod pending;
mod table_file;
mod tables;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use parquet::file::metadata::KeyValue;

use crate::dataset::{ARTIFACTS, Counts, Key, LABELS, Manifest, PROBLEMS, footer};
use crate::engine::{self, Access, Session};
use crate::error::Error;
use crate::ingest::{content_hash, is_export};
use crate::schema::{self, TableDef};
use crate::tables::Together;
use pending::{Pending, Writing, unwritable};
use table_file::TableFile;
use tables::{ALWAYS, REFERENCE, choose, read_by_views};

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
        let hash = content_hash(input).map_err(|fault| refusal(fault.message))?;
        let key = Key::new(&hash, &path, &self.labels);
        let is_missing = |table: &&TableDef| footer(&key.file(&self.folder, table.name)).is_err();
        let missing: Vec<_> = self.tables.iter().copied().filter(is_missing).collect();
        if !missing.is_empty() {
            session.reopen(&[input.to_owned()])?;
            if session.has_empty_input() {
                return Err(refusal("no CUDA code was found in the folder".to_owned()));
            }
            for artifact in session.inputs().take(1).flat_map(|it| &it.artifacts) {
                artifact.known_hash.get_or_init(|| hash.clone());
            }
            self.prepare(session)?;
            for file in self.write_tables(session, &missing, key, &path)? {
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
                let mut file = Writing::start(path, &table.arrow())?;
                for batch in all_rows(session, table)? {
                    file.write(batch?.columns().to_vec())?;
                }
                file.finish(None)?.publish()?;
            }
        }
        Ok(())
    }

    /// Returns the files in the order of `tables`.
    fn write_tables(
        &self,
        session: &Session,
        tables: &[&'static TableDef],
        key: Key,
        path: &str,
    ) -> Result<Vec<Pending>, Error> {
        let start = |table: &&'static TableDef| TableFile::start(table, key, &self.folder);
        let mut files = tables.iter().map(start).collect::<Result<Vec<_>, _>>()?;
        let together = Together::new(
            tables
                .iter()
                .filter(|it| ![LABELS, PROBLEMS].contains(&it.name)),
        );
        let (mut scanned, queried): (Vec<_>, Vec<_>) = files
            .iter_mut()
            .partition(|file| together.has(file.table.name));
        let mut for_views = BTreeMap::<_, Vec<_>>::new();
        if let Some(inputs) = session.inputs().next() {
            ahead(together.run(inputs), |batches| {
                for (name, batch) in batches.map_err(engine::explain)? {
                    let mut files = scanned.iter_mut().filter(|file| file.table.name == name);
                    files.try_for_each(|file| file.write(&batch))?;
                    for_views
                        .entry(name)
                        .or_default()
                        .extend(read_by_views(name, &batch));
                }
                Ok(())
            })?;
        }
        for (table, rows) in for_views {
            session.keep_scanned(table, rows)?;
        }
        // Backwards, so that `problems` has all that the other tables met.
        for file in queried.into_iter().rev() {
            match file.table.name {
                LABELS => file.write(&self.label_rows()?)?,
                _ => all_rows(session, file.table)?.try_for_each(|batch| file.write(&batch?))?,
            }
        }
        let finish = |file: TableFile| {
            let manifest = (file.table.name == ARTIFACTS).then(|| self.manifest(session, path));
            file.finish(manifest)
        };
        files.into_iter().map(finish).collect()
    }

    fn label_rows(&self) -> Result<RecordBatch, Error> {
        let labels: ArrayRef = Arc::new(StringViewArray::from_iter_values(self.labels.keys()));
        let values: ArrayRef = Arc::new(StringViewArray::from_iter_values(self.labels.values()));
        RecordBatch::try_from_iter([("label", labels), ("label_value", values)])
            .map_err(|error| Error::Query(error.to_string()))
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

/// Takes `items` on another thread, so that their making goes on while `consume` is busy.
fn ahead<T: Send>(
    mut items: impl Iterator<Item = T> + Send,
    consume: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    const MOST_WAITING: usize = 32;
    let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
    thread::scope(|scope| {
        scope.spawn(move || items.all(|item| sender.send(item).is_ok()));
        receiver.into_iter().try_for_each(consume)
    })
}

fn all_rows<'a>(session: &'a Session, table: &TableDef) -> Result<engine::RowStream<'a>, Error> {
    let statement = engine::parse(&format!("select * from {}", table.name))?.remove(0);
    session.execute(statement, Access::ReadOnly)
}
