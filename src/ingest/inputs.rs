//! The files and images of a set of inputs, and the problems met in them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::artifact::Artifact;
use super::kept::KeptResults;
use super::launch::Sidecar;
use super::layout::Layouts;
use super::name::Names;
use super::source::{Origin, Shelf, Source};
use super::twins::LinkedKernels;
use super::walk::{Explorer, Found};
use super::{Assembly, File, Image, OpenImage, Work, folder};
use crate::binary::hex;
use crate::container::{Bytes, FileKind, ImageKind};
use crate::error::{Error, Fault, FaultKind, Problem};
use crate::sync::lock;

#[derive(Default)]
pub struct Inputs {
    pub artifacts: Vec<Artifact>,
    /// In the order given, each archive before its members. Ids count from 1.
    pub files: Vec<Arc<File>>,
    pub images: Vec<Arc<Image>>,
    pub work: Arc<Work>,
    pub(super) fatbins_with_sass: HashSet<i64>,
    pub(super) shelf: Shelf,
    pub(super) names: Names,
    pub(super) layouts: Layouts,
    pub(super) linked_kernels: LinkedKernels,
    pub(super) kept: KeptResults,
    /// The PTX files that would have been assembled if there were a ptxas.
    pub(super) unassembled: Vec<Arc<File>>,
    is_last_scan: AtomicBool,
    problems: Mutex<BTreeSet<Problem>>,
}

/// How a file came to be an input.
#[derive(Clone, Copy)]
struct Place {
    artifact_id: i64,
    is_named: bool,
}

impl Inputs {
    /// Lists files and folders. Fails if a file that is named here is unreadable or holds no CUDA.
    pub fn open(
        paths: &[PathBuf],
        assembly: &Assembly,
        work: Arc<Work>,
    ) -> Result<Arc<Self>, Error> {
        let (mut listed, mut seen) = (Vec::new(), HashSet::new());
        let mut inputs = Self {
            work,
            ..Self::default()
        };
        for path in paths {
            let artifact_id = inputs.artifacts.len() as i64 + 1;
            let place = Place {
                artifact_id,
                is_named: !path.is_dir(),
            };
            if !place.is_named {
                let files = folder::files(path, &mut seen).into_iter();
                listed.extend(files.map(|(path, fault)| (path, fault, place)));
            } else if seen.insert(folder::real_path(path)) {
                listed.push((path.clone(), None, place));
            }
            inputs
                .artifacts
                .push(Artifact::new(artifact_id, path.clone()));
        }
        let explore = |(path, fault, place): (PathBuf, Option<Fault>, Place)| {
            let shown = path
                .strip_prefix(".")
                .unwrap_or(&path)
                .display()
                .to_string();
            let found = match fault {
                Some(fault) => Found::new(shown, Origin::Disk(path)).with_fault(fault),
                None => inputs.explorer().on_disk(shown, path, 0),
            };
            (found, place)
        };
        let found = listed
            .into_par_iter()
            .with_max_len(1)
            .map(explore)
            .collect();
        inputs.index(found, assembly)
    }

    /// Lists one file that is already in memory.
    pub fn of_bytes(path: &str, bytes: Bytes, work: Arc<Work>) -> Result<Arc<Self>, Error> {
        let mut inputs = Self {
            work,
            ..Self::default()
        };
        let found = Found::new(path.to_owned(), Origin::Memory(bytes.clone()));
        let found = inputs.explorer().explore(found, &bytes, 0);
        inputs.artifacts.push(Artifact::new(1, path.into()));
        let place = Place {
            artifact_id: 1,
            is_named: true,
        };
        inputs.index(vec![(found, place)], &Assembly::default())
    }

    /// Says that no later scan will come, so that nothing need be kept for one. A file's bytes are
    /// let go once all of its `images` are dropped.
    pub fn begin_last_scan(&self, images: &[Arc<OpenImage>]) {
        struct Lease(Arc<Source>);
        impl Drop for Lease {
            fn drop(&mut self) {
                self.0.let_go();
            }
        }
        for images in images.chunk_by(|a, b| a.file.id == b.file.id) {
            let lease = Arc::new(Lease(images[0].file.source.clone()));
            (images.iter()).for_each(|image| _ = image.memo.get_or_compute(|| lease.clone()));
        }
        self.is_last_scan.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_last_scan(&self) -> bool {
        self.is_last_scan.load(Ordering::Relaxed)
    }

    pub fn report(&self, file: &File, fault: Fault) {
        let (path, in_named_input) = (file.path.clone(), file.is_named && !fault.kind.is_gap());
        self.add_problem(Problem {
            path,
            fault,
            in_named_input,
        });
    }

    pub fn add_problem(&self, problem: Problem) {
        lock(&self.problems).insert(problem);
    }

    /// The problems met so far. Those inside an image show only once it has been opened.
    pub fn problems(&self) -> Vec<Problem> {
        lock(&self.problems).iter().cloned().collect()
    }

    pub fn sha256(&self, file: &File) -> Option<String> {
        let artifact = &self.artifacts[file.artifact_id as usize - 1];
        if let Some(hash) = artifact.known_hash.get().filter(|_| file.is_named) {
            return Some(hash.clone());
        }
        let bytes = self.shelf.read_once(&file.source).ok()?;
        Some(hex(&Sha256::digest(&*bytes))).filter(|_| bytes.len() as u64 == file.size)
    }

    fn explorer(&self) -> Explorer<'_> {
        let (shelf, work) = (&self.shelf, &*self.work);
        Explorer { shelf, work }
    }

    fn index(
        mut self,
        roots: Vec<(Found, Place)>,
        assembly: &Assembly,
    ) -> Result<Arc<Self>, Error> {
        let mut sidecars = HashMap::new();
        for (root, place) in &roots {
            if let Some(fault) = place.is_named.then(|| why_useless(root)).flatten() {
                let (path, message) = (root.path.clone(), fault.message);
                return Err(Error::Input { path, message });
            }
            list_sidecars(root, &mut sidecars);
        }
        for (root, place) in roots {
            self.add(root, None, place, &sidecars);
        }
        self.add_assembled(assembly);
        let cubins = (self.images.iter()).filter(|image| image.entry.kind == ImageKind::Cubin);
        self.fatbins_with_sass = cubins.map(|image| image.fatbin_id).collect();
        Ok(Arc::new(self))
    }

    fn add(&mut self, found: Found, parent: Option<&File>, place: Place, sidecars: &Sidecars) {
        let id = self.files.len() as i64 + 1;
        let file = Arc::new(File {
            id,
            parent_id: parent.map(|parent| parent.id),
            link_unit: parent
                .filter(|parent| parent.kind == FileKind::Archive)
                .map_or(id, |parent| parent.id),
            sidecar: self.sidecar(&found, sidecars),
            path: found.path,
            kind: found.kind,
            size: found.size,
            stored_size: found.stored_size,
            device_size: found.content.device_size,
            artifact_id: place.artifact_id,
            is_named: place.is_named && parent.is_none(),
            source: found.source,
        });
        self.files.push(file.clone());
        for fault in found.content.faults {
            self.report(&file, fault);
        }
        let first_fatbin = self.images.last().map_or(1, |last| last.fatbin_id + 1);
        for entry in found.content.entries {
            let sibling = (self.images.last())
                .filter(|last| last.file.id == id && last.entry.payload == entry.payload);
            let group = entry.part.as_ref().map(|_| {
                let new =
                    || Source::new(Origin::Inside(file.source.clone(), entry.payload.clone()));
                sibling
                    .and_then(|sibling| sibling.group.clone())
                    .unwrap_or_else(new)
            });
            self.images.push(Arc::new(Image {
                id: self.images.len() as i64 + 1,
                fatbin_id: first_fatbin + entry.fatbin as i64,
                file: file.clone(),
                arch: entry.target.map(|target| target.to_string()),
                entry,
                group,
                assembled: None,
                is_checked: false.into(),
            }));
        }
        for member in found.members {
            self.add(member, Some(&file), place, sidecars);
        }
    }

    fn sidecar(&self, found: &Found, sidecars: &Sidecars) -> Option<Sidecar> {
        let stem = found.path.strip_suffix(".cubin")?;
        let source = sidecars.get(stem).cloned().or_else(|| {
            let beside = found.source.disk_path()?.with_extension("json");
            let is_small = beside
                .metadata()
                .is_ok_and(|file| file.is_file() && file.len() <= Sidecar::MAX_BYTES);
            is_small.then(|| Source::new(Origin::Disk(beside)))
        })?;
        Sidecar::parse(&self.shelf.read(&source).ok()?)
    }
}

/// The JSON files that may be sidecars, by their path without the extension.
type Sidecars = HashMap<String, Arc<Source>>;

fn list_sidecars(found: &Found, sidecars: &mut Sidecars) {
    if let Some(stem) = found
        .path
        .strip_suffix(".json")
        .filter(|_| found.size <= Sidecar::MAX_BYTES)
    {
        sidecars.insert(stem.to_owned(), found.source.clone());
    }
    found
        .members
        .iter()
        .for_each(|member| list_sidecars(member, sidecars));
}

/// Why a file that the user named gives no answer.
fn why_useless(found: &Found) -> Option<Fault> {
    let no_cuda = |why: &str| {
        Some(Fault::new(
            FaultKind::NoCuda,
            format!("no CUDA code: {why}"),
        ))
    };
    match found.kind {
        _ if !found.content.faults.is_empty() => found.content.faults.first().cloned(),
        _ if found.any(|content| !content.entries.is_empty()) => None,
        _ if found.size == 0 => Some(Fault::new(FaultKind::Empty, "the file is empty")),
        _ if found.any(|content| !content.faults.is_empty()) => {
            let member = found
                .members
                .iter()
                .find(|member| member.any(|content| !content.faults.is_empty()))?;
            why_useless(member).map(|fault| fault.at(&member.path[found.path.len() + 1..]))
        }
        _ if found.any(|content| content.has_amd_code) => {
            no_cuda("it was built for AMD GPUs (HIP)")
        }
        FileKind::Elf | FileKind::Pe | FileKind::Coff => no_cuda("it is a host-only binary"),
        FileKind::Archive | FileKind::Zip => no_cuda("none of its members has any"),
        FileKind::Sass => no_cuda("it lists no SASS instruction"),
        FileKind::Other => {
            no_cuda("it is not a cubin, fatbin, PTX, SASS listing, library, object or archive")
        }
        _ => no_cuda("it holds no image"),
    }
}
