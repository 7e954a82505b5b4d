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

use crate::container::DiskFile;
use crate::dataset::{
    ARCH_LABEL, ARTIFACTS, ArtifactKey, Counts, LABELS, Manifest, Narrowing, PROBLEMS, footer,
    twins,
};
use crate::engine::{self, Access, Connection};
use crate::error::Error;
use crate::ingest::{content_hash, is_export};
use crate::schema::{self, MAIN, TableDef};
use crate::tables::Together;
use pending::{Pending, Writing, unwritable};
use table_file::TableFile;
use tables::{adds_to_usual, choose, exported, read_by_views};

pub struct Exporter {
    folder: PathBuf,
    labels: BTreeMap<String, String>,
    /// In the order in which their files are put in place.
    tables: Vec<&'static TableDef>,
    has_usual_tables: bool,
    narrowing: Option<Narrowing>,
}

/// What an export did for one artifact.
pub struct Exported {
    pub key: ArtifactKey,
    /// None were needed if it was already there.
    pub tables_written: usize,
}

impl Exporter {
    pub fn new(
        folder: &Path,
        labels: BTreeMap<String, String>,
        tables: &[String],
        narrowing: Option<Narrowing>,
    ) -> Result<Self, Error> {
        if labels.contains_key(ARCH_LABEL) {
            return Err(Error::Query(format!(
                "the label `{ARCH_LABEL}` is set by --arch"
            )));
        }
        let names = [LABELS, PROBLEMS]
            .into_iter()
            .chain(choose(tables)?)
            .chain([ARTIFACTS]);
        let has_usual_tables = adds_to_usual(tables);
        let tables = names.filter_map(schema::table).collect();
        Ok(Self {
            folder: folder.to_owned(),
            labels,
            tables,
            has_usual_tables,
            narrowing,
        })
    }

    /// Writes those of an artifact's files that are not there whole. Opens it in `connection` if any is.
    pub fn export(&self, connection: &Connection, inputs: &[PathBuf]) -> Result<Exported, Error> {
        let path = Vec::from_iter(inputs.iter().map(|it| it.to_string_lossy())).join(", ");
        let refusal = |message: String| Error::Input {
            path: path.clone(),
            message,
        };
        if inputs.iter().any(|input| is_export(input)) {
            return Err(refusal(
                "it is an export; to merge exports, copy one folder over the other".to_owned(),
            ));
        }
        // The key must be that of the bytes that are exported.
        let hashed = Vec::from_iter(inputs.iter().map(|input| DiskFile::new(input)));
        hashed.iter().for_each(|file| _ = file.map());
        let hashes = inputs
            .iter()
            .map(|input| content_hash(input))
            .collect::<Result<Vec<_>, _>>();
        let hashes = hashes.map_err(|fault| refusal(fault.message))?;
        let key = self.key(
            ArtifactKey::new(&hashes.concat(), &path, &self.labels),
            &path,
        )?;
        let is_missing = |table: &&TableDef| footer(&key.file(&self.folder, table.name)).is_err();
        let mut missing: Vec<_> = self.tables.iter().copied().filter(is_missing).collect();
        if !missing.is_empty() {
            connection.attach(MAIN, inputs.to_vec())?;
            if connection.has_empty_input() {
                return Err(refusal("no CUDA code was found in the folder".to_owned()));
            }
            let reader = connection.readers().next().unwrap_or_default();
            if let Some(Narrowing { flag, targets }) = &self.narrowing {
                let mut found = reader.images.iter().filter_map(|it| it.entry.target);
                if !found.any(|it| targets.contains(&it.to_string())) {
                    return Err(refusal(format!("no image matches --arch {flag}")));
                }
            }
            for (artifact, hash) in reader.artifacts.iter().zip(hashes) {
                artifact.known_hash.get_or_init(|| hash);
            }
            // `cuxray triton` and `cuxray hot` show findings, which need these.
            if self.has_usual_tables
                && (reader.has_recordings()
                    || reader.files.iter().any(|file| file.sidecar.is_some()))
                && let Some(accesses) = schema::table("accesses").filter(is_missing)
                && missing.iter().all(|table| table.name != accesses.name)
            {
                missing.insert(missing.len() - 1, accesses);
            }
            self.prepare(connection)?;
            let files = self.write_tables(connection, &missing, key, &path)?;
            (hashed.iter().try_for_each(|file| file.check()))
                .map_err(|fault| refusal(fault.message))?;
            connection.check_unchanged()?;
            files.into_iter().try_for_each(Pending::publish)?;
        }
        Ok(Exported {
            key,
            tables_written: missing.len(),
        })
    }

    /// Only an export that has all the rows of an earlier one of the artifact may join it in the folder, and is then read in its place.
    fn key(&self, whole: ArtifactKey, path: &str) -> Result<ArtifactKey, Error> {
        let Some(own) = &self.narrowing else {
            return Ok(whole);
        };
        let key = whole.narrowed(own);
        let twins = twins(&self.folder, key)?;
        let is_there = |twin: ArtifactKey, table: &TableDef| {
            footer(&twin.file(&self.folder, table.name)).is_ok()
        };
        for (twin, held) in &twins {
            if Narrowing::covers(held.as_ref(), Some(own))
                && self.tables.iter().all(|it| is_there(*twin, it))
            {
                return Ok(*twin);
            }
        }
        for (_, held) in twins {
            let advice = match held {
                Some(held)
                    if held.targets != own.targets && held.targets.is_subset(&own.targets) =>
                {
                    continue;
                }
                Some(Narrowing { flag, .. }) => format!("with --arch {flag}; give all of that too"),
                None => "whole; leave out --arch".to_owned(),
            };
            let (path, folder) = (path.to_owned(), self.folder.display());
            let message =
                format!("{folder} already has it {advice}, or give another folder or --label");
            return Err(Error::Input { path, message });
        }
        Ok(key)
    }

    /// Makes the folder an export, if it is not one yet.
    fn prepare(&self, connection: &Connection) -> Result<(), Error> {
        for table in exported("always").map(|table| self.folder.join(table.name)) {
            fs::create_dir_all(&table).map_err(|error| unwritable(&table, error))?;
        }
        for table in exported("once") {
            let path = self
                .folder
                .join(table.name)
                .join(format!("{}.parquet", table.name));
            if !path.exists() {
                let mut file = Writing::start(path, &table.arrow(), false)?;
                for batch in all_rows(connection, table)? {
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
        connection: &Connection,
        tables: &[&'static TableDef],
        key: ArtifactKey,
        path: &str,
    ) -> Result<Vec<Pending>, Error> {
        let start = |table: &&'static TableDef| {
            TableFile::start(table, key, &self.folder, self.narrowing.is_some())
        };
        let mut files = tables.iter().map(start).collect::<Result<Vec<_>, _>>()?;
        let together = Together::new(
            tables
                .iter()
                .filter(|it| ![LABELS, PROBLEMS].contains(&it.name)),
            self.narrowing.as_ref().map(|it| &it.targets),
        )
        .map_err(engine::explain)?;
        let (mut scanned, mut queried): (Vec<_>, Vec<_>) = files
            .iter_mut()
            .partition(|file| together.has(file.table.name));
        for file in queried.extract_if(.., |it| it.table.has_property("export", "before_scans")) {
            all_rows(connection, file.table)?.try_for_each(|batch| file.write(&batch?))?;
        }
        let mut for_views = BTreeMap::<_, Vec<_>>::new();
        if let Some(inputs) = connection.readers().next() {
            ahead(together.run(&inputs), |batches| {
                for (name, batch) in batches.map_err(engine::explain)?.all {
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
        // What a GPU loads depends on the other targets too.
        for (table, rows) in for_views.into_iter().filter(|_| self.narrowing.is_none()) {
            connection.keep_scanned(table, rows)?;
        }
        // Backwards, so that `problems` has all that the other tables met.
        for file in queried.into_iter().rev() {
            match file.table.name {
                LABELS => file.write(&self.label_rows()?)?,
                _ => all_rows(connection, file.table)?.try_for_each(|batch| file.write(&batch?))?,
            }
        }
        let finish = |file: TableFile| {
            let manifest = (file.table.name == ARTIFACTS).then(|| self.manifest(connection, path));
            file.finish(manifest)
        };
        files.into_iter().map(finish).collect()
    }

    fn label_rows(&self) -> Result<RecordBatch, Error> {
        let mut all = self.labels.clone();
        all.extend((self.narrowing.iter()).map(|it| (ARCH_LABEL.to_owned(), it.flag.clone())));
        let labels: ArrayRef = Arc::new(StringViewArray::from_iter_values(all.keys()));
        let values: ArrayRef = Arc::new(StringViewArray::from_iter_values(all.values()));
        RecordBatch::try_from_iter([("label", labels), ("label_value", values)])
            .map_err(|error| Error::Query(error.to_string()))
    }

    fn manifest(&self, connection: &Connection, path: &str) -> KeyValue {
        let manifest = Manifest {
            path: path.to_owned(),
            labels: self.labels.clone(),
            counts: connection
                .readers()
                .next()
                .map_or_else(Counts::default, |inputs| Counts::of(&inputs)),
            problems: connection.problems().len(),
            narrowing: self.narrowing.clone(),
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

fn all_rows(connection: &Connection, table: &TableDef) -> Result<engine::RowStream, Error> {
    let statement = engine::parse(&format!("select * from {}", table.name))?.remove(0);
    connection.execute(statement, Access::ReadOnly)
}
