//! One call's reading of some inputs: the work that it does, and the problems that it meets.

use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use sha2::{Digest, Sha256};

use super::cache::Retention;
use super::file::Whole;
use super::run::Run;
use super::source::{Source, WorkingSet};
use super::twins::LinkedKernels;
use super::{File, Inputs, OpenImage, Work};
use crate::binary::hex;
use crate::error::{Fault, FaultKind, Problem};
use crate::sync::lock;

#[derive(Default)]
pub struct Reader {
    inputs: Arc<Inputs>,
    pub work: Arc<Work>,
    pub(super) in_use: WorkingSet,
    pub(super) linked_kernels: LinkedKernels,
    /// The images that have been parsed, so that their damage is known.
    pub(super) parsed: Mutex<HashSet<i64>>,
    pub(super) run: OnceLock<Run>,
    is_last_scan: AtomicBool,
    problems: Mutex<BTreeSet<Problem>>,
}

impl Deref for Reader {
    type Target = Inputs;

    fn deref(&self) -> &Inputs {
        &self.inputs
    }
}

impl Reader {
    pub fn new(inputs: Arc<Inputs>, work: Arc<Work>) -> Arc<Self> {
        Arc::new(Self {
            problems: inputs.listing_problems.clone().into(),
            inputs,
            work,
            in_use: WorkingSet::default(),
            linked_kernels: LinkedKernels::default(),
            parsed: Mutex::default(),
            run: OnceLock::new(),
            is_last_scan: false.into(),
        })
    }

    /// Says that no later scan will come, so that nothing need be kept for one. A file's bytes are
    /// let go once all of its `images` are dropped.
    pub fn begin_last_scan(&self, images: &[Arc<OpenImage>]) {
        struct Lease(Arc<Source>);
        impl Drop for Lease {
            fn drop(&mut self) {
                self.0.evict();
            }
        }
        for images in images.chunk_by(|a, b| a.file.id == b.file.id) {
            let lease = Arc::new(Lease(images[0].file.source.clone()));
            (images.iter()).for_each(|image| _ = image.memo.get_or_compute(|| lease.clone()));
        }
        self.is_last_scan.store(true, Ordering::Relaxed);
    }

    /// That of a result which the next scan will want too.
    pub(super) fn for_later_scans(&self) -> Retention {
        match self.is_last_scan.load(Ordering::Relaxed) {
            true => Retention::Recent,
            false => Retention::Lasting,
        }
    }

    pub fn report(&self, file: &File, fault: Fault) {
        self.add_problem(file.problem(fault));
    }

    /// For a query about machine code: says of which files it can tell nothing.
    pub fn report_unassembled(&self) {
        let why = "no ptxas was found to make machine code of this PTX; `cuxray setup ptxas` installs one";
        for file in &self.unassembled {
            self.report(file, Fault::new(FaultKind::NoPtxas, why));
        }
    }

    pub fn add_problem(&self, problem: Problem) {
        lock(&self.problems).insert(problem);
    }

    /// The problems met so far. Those inside an image show only once it has been opened.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = lock(&self.problems).clone();
        for changed in self.changed() {
            // Whatever else seemed wrong with it may come of the change.
            let members = format!("{}!", changed.path);
            problems.retain(|it| it.path != changed.path && !it.path.starts_with(&members));
            problems.insert(changed);
        }
        problems.into_iter().collect()
    }

    pub fn sha256(&self, file: &File) -> Option<String> {
        let artifact = &self.artifacts[file.artifact_id as usize - 1];
        if let Some(hash) = artifact.known_hash.get().filter(|_| file.is_named) {
            return Some(hash.clone());
        }
        if let Some(Whole::Sha256(hash)) = &file.whole {
            return Some(hex(hash));
        }
        let bytes = file.whole_source().read_once(&self.in_use).ok()?;
        Some(hex(&Sha256::digest(&*bytes))).filter(|_| bytes.len() as u64 == file.size)
    }
}
