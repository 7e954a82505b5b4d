//! One set of inputs: binaries, exports, or both.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use datafusion::datasource::MemTable;

use crate::dataset::{Counts, Dataset};
use crate::error::Error;
use crate::ingest::{Assembly, Inputs, Work, is_export};

pub struct Database {
    binaries: Vec<PathBuf>,
    exports: Vec<PathBuf>,
    assembly: Assembly,
    work: Arc<Work>,
    opened: OnceLock<Opened>,
    /// Rows that stand in for a scan of the table that they are of.
    pub scanned: Mutex<HashMap<&'static str, Arc<MemTable>>>,
}

pub struct Opened {
    /// It holds the problems of the exports too.
    pub inputs: Arc<Inputs>,
    pub dataset: Arc<Dataset>,
}

impl Database {
    /// Reads nothing yet.
    pub fn new(paths: Vec<PathBuf>, assembly: Assembly, work: Arc<Work>) -> Arc<Self> {
        let (exports, binaries) = paths.into_iter().partition(|path| is_export(path));
        Arc::new(Self {
            binaries,
            exports,
            assembly,
            work,
            opened: OnceLock::new(),
            scanned: Mutex::default(),
        })
    }

    pub fn of(inputs: Arc<Inputs>) -> Arc<Self> {
        let (binaries, exports, assembly, dataset) = Default::default();
        let work = inputs.work.clone();
        Arc::new(Self {
            binaries,
            exports,
            assembly,
            work,
            opened: Opened { inputs, dataset }.into(),
            scanned: Mutex::default(),
        })
    }

    pub fn has_exports(&self) -> bool {
        !self.exports.is_empty()
    }

    pub fn has_only_exports(&self) -> bool {
        self.has_exports() && self.binaries.is_empty()
    }

    pub fn open(&self) -> Result<&Opened, Error> {
        if let Some(opened) = self.opened() {
            return Ok(opened);
        }
        let inputs = Inputs::open(&self.binaries, &self.assembly, self.work.clone())?;
        let dataset = Arc::new(Dataset::open(&self.exports, Counts::of(&inputs))?);
        dataset
            .problems
            .iter()
            .for_each(|problem| inputs.add_problem(problem.clone()));
        Ok(self.opened.get_or_init(|| Opened { inputs, dataset }))
    }

    pub fn opened(&self) -> Option<&Opened> {
        self.opened.get()
    }
}
