//! One set of inputs (binaries, exports, or both), as a session shares it and as one call reads it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use datafusion::datasource::MemTable;

use super::scope::Scope;
use crate::dataset::{Counts, Dataset};
use crate::error::Error;
use crate::ingest::{Assembly, Cache, Inputs, Reader, Work, is_export};
use crate::sync::lock;

type Index = (Arc<Inputs>, Arc<Dataset>);

pub struct Database {
    /// Empty for the current folder, which is read only if a query needs it.
    pub paths: Vec<PathBuf>,
    binaries: Vec<PathBuf>,
    exports: Vec<PathBuf>,
    cache: Arc<Cache>,
    /// One for each way to assemble its PTX files. With `None` it has none.
    indexes: Mutex<Vec<(Option<Assembly>, Index)>>,
    compiling: Mutex<()>,
}

impl Database {
    /// Reads nothing yet.
    pub fn new(paths: Vec<PathBuf>, cache: Arc<Cache>) -> Self {
        let (exports, mut binaries): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| is_export(path));
        // An export may have been written into a build folder.
        binaries.extend(exports.iter().filter(|it| Inputs::are_in(it)).cloned());
        let indexes = Mutex::default();
        Self {
            paths,
            binaries,
            exports,
            cache,
            indexes,
            compiling: Mutex::default(),
        }
    }

    pub fn of_current_folder(cache: Arc<Cache>) -> Self {
        let paths = Vec::new();
        Self {
            paths,
            ..Self::new(vec![".".into()], cache)
        }
    }

    pub fn of(inputs: Arc<Inputs>, cache: Arc<Cache>) -> Self {
        let indexes = vec![(None, (inputs, Arc::default()))].into();
        Self {
            indexes,
            ..Self::new(Vec::new(), cache)
        }
    }

    pub fn has_exports(&self) -> bool {
        !self.exports.is_empty()
    }

    pub fn has_only_exports(&self) -> bool {
        self.has_exports() && self.binaries.is_empty()
    }

    pub fn index(&self, assembly: Assembly, work: &Work) -> Result<Index, Error> {
        let mut indexes = lock(&self.indexes);
        let fits = |made: &Option<Assembly>| made.as_ref().is_none_or(|it| *it == assembly);
        if let Some((_, index)) = indexes.iter().find(|(made, _)| fits(made)) {
            return Ok(index.clone());
        }
        let inputs = Inputs::open(&self.binaries, &assembly, self.cache.clone(), work)?;
        let taken = self.has_exports().then(|| Counts::of(&inputs));
        let dataset = Arc::new(Dataset::open(&self.exports, taken.unwrap_or_default())?);
        let made = inputs.depend_on_assembly().then_some(assembly);
        indexes.push((made, (inputs.clone(), dataset.clone())));
        Ok((inputs, dataset))
    }
}

/// A database within one call.
pub struct Attachment {
    pub database: Arc<Database>,
    pub scope: Arc<Mutex<Scope>>,
    pub work: Arc<Work>,
    pub opened: OnceLock<Opened>,
    /// Rows that stand in for a scan of the table that they are of.
    pub scanned: Mutex<HashMap<&'static str, Arc<MemTable>>>,
}

pub struct Opened {
    /// It holds the problems of the exports too.
    pub reader: Arc<Reader>,
    pub dataset: Arc<Dataset>,
}

impl Opened {
    /// With exports among the inputs: whether launches lie on one side, and kernels perhaps on the other.
    pub fn is_split(&self) -> bool {
        self.reader.has_recordings() || self.dataset.has_launches && !self.reader.images.is_empty()
    }
}

impl Attachment {
    pub fn may_have_launches(&self) -> bool {
        self.open()
            .is_ok_and(|it| it.dataset.has_launches || it.reader.profiles().next().is_some())
    }

    /// The inputs, once nvcc has been run on the sources among them.
    pub fn compiled(&self) -> Result<Arc<Reader>, Error> {
        let reader = &self.open()?.reader;
        let _alone = lock(&self.database.compiling);
        Ok(reader.compile().map(|()| reader.clone())?)
    }

    pub fn open(&self) -> Result<&Opened, Error> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let assembly = lock(&self.scope).assembly();
        let (inputs, dataset) = self.database.index(assembly, &self.work)?;
        let reader = Reader::new(inputs, self.work.clone());
        (dataset.problems.iter()).for_each(|problem| reader.add_problem(problem.clone()));
        Ok(self.opened.get_or_init(|| Opened { reader, dataset }))
    }
}
