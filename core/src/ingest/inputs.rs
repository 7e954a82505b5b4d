//! The index of the files and images of a set of inputs.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::artifact::Artifact;
use super::assembly::is_source;
use super::found::Found;
use super::sidecar::Candidates;
use super::source::{Origin, Source};
use super::store::Store;
use super::walk::Explorer;
use super::{Assembly, Cache, File, Image, Work, folder, jit, layers};
use crate::container::{Bytes, DiskFile, FileKind, ImageKind};
use crate::error::{Fault, FaultKind, Problem};
use crate::profile::{Format, Profile};

/// Nothing in it changes once it is made, so any number of [`Reader`](super::Reader)s can share it.
pub struct Inputs {
    pub artifacts: Vec<Artifact>,
    /// In the order given, each archive before its members. Ids count from 1.
    pub files: Vec<Arc<File>>,
    pub images: Vec<Arc<Image>>,
    pub(super) cache: Arc<Cache>,
    pub(super) fatbins_with_sass: HashSet<i64>,
    /// The PTX files that would have been assembled if there were a ptxas.
    pub(super) unassembled: Vec<Arc<File>>,
    pub(super) listing_problems: BTreeSet<Problem>,
}

impl Default for Inputs {
    fn default() -> Self {
        Self::empty(Cache::new(Some(0)))
    }
}

/// How a file came to be an input.
#[derive(Clone, Copy)]
struct Place {
    artifact_id: i64,
    is_named: bool,
}

impl Inputs {
    fn empty(cache: Arc<Cache>) -> Self {
        Self {
            artifacts: Vec::new(),
            files: Vec::new(),
            images: Vec::new(),
            cache,
            fatbins_with_sass: HashSet::new(),
            unassembled: Vec::new(),
            listing_problems: BTreeSet::new(),
        }
    }

    /// Lists files and folders. Fails if a file that is named here is unreadable or holds no CUDA.
    pub fn open(
        paths: &[PathBuf],
        assembly: &Assembly,
        cache: Arc<Cache>,
        work: &Work,
    ) -> Result<Arc<Self>, Problem> {
        let (mut listed, mut seen) = (Vec::new(), HashSet::new());
        let mut inputs = Self::empty(cache);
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
        let explorer = inputs.explorer(work);
        let explore = |(path, fault, place): (PathBuf, Option<Fault>, Place)| {
            let shown = path
                .strip_prefix(".")
                .unwrap_or(&path)
                .display()
                .to_string();
            let mut found = match fault.or(work.check_wanted().err()) {
                Some(fault) => {
                    Found::new(shown, Origin::Disk(DiskFile::new(&path))).with_fault(fault)
                }
                None => explorer.on_disk(shown, &path, false),
            };
            if place.is_named && found.kind == FileKind::Other && is_source(&path) {
                found.kind = FileKind::Source;
            }
            (found, place)
        };
        let found: Vec<_> = (listed.into_par_iter().with_max_len(1).map(explore)).collect();
        (work.check_wanted()).map_err(|fault| Problem::named("", fault))?;
        let (mut found, mut roots) = (found.into_iter().peekable(), Vec::new());
        while let Some(&(_, place)) = found.peek() {
            let next = || found.next_if(|(_, it)| it.artifact_id == place.artifact_id);
            let mut files = std::iter::from_fn(next).map(|(file, _)| file).collect();
            if !place.is_named {
                layers::mount_folders(&paths[place.artifact_id as usize - 1], &mut files);
            }
            jit::drop_copies(&mut files);
            roots.extend(files.into_iter().map(|file| (file, place)));
        }
        for (root, place) in &mut roots {
            // Such an archive is of use even with no member left.
            if drop_repeated_members(root, &mut seen) && root.content.faults.is_empty() {
                place.is_named = false;
            }
        }
        inputs.index(roots, assembly)
    }

    /// Whether a folder holds device code, or something that may.
    pub fn are_in(folder: &Path) -> bool {
        let inputs = Self::open(
            &[folder.to_owned()],
            &Assembly::default(),
            Cache::new(Some(0)),
            &Work::default(),
        );
        !inputs.is_ok_and(|inputs| {
            inputs.images.is_empty()
                && inputs.listing_problems.is_empty()
                && !inputs.has_recordings()
        })
    }

    /// Lists one file that is already in memory.
    pub fn of_bytes(path: &str, bytes: Bytes, cache: Arc<Cache>) -> Result<Arc<Self>, Problem> {
        let mut inputs = Self::empty(cache);
        let found = Found::new(path.to_owned(), Origin::Memory(bytes.clone()));
        let found = inputs.explorer(&Work::default()).explore(found, &bytes, 0);
        inputs.artifacts.push(Artifact::new(1, path.into()));
        let place = Place {
            artifact_id: 1,
            is_named: true,
        };
        inputs.index(vec![(found, place)], &Assembly::default())
    }

    /// The binaries that were written to since they were opened. No answer about them can be trusted.
    pub fn changed(&self) -> impl Iterator<Item = Problem> {
        let binaries = self.files.iter().filter(|it| it.kind != FileKind::Other);
        binaries.filter_map(|file| {
            Some(Problem::named(
                &file.path,
                file.whole_source().on_disk()?.check().err()?,
            ))
        })
    }

    /// The profiles that give launches. This reads them.
    pub fn profiles(&self) -> impl Iterator<Item = (&Arc<File>, &Profile)> {
        (self.files.iter())
            .filter_map(|file| Some((file, file.recording.as_ref()?.profile().ok()?)))
    }

    pub fn has_recordings(&self) -> bool {
        self.files.iter().any(|file| file.recording.is_some())
    }

    fn explorer<'a>(&self, work: &'a Work) -> Explorer<'a> {
        let store = Store::new(&self.cache);
        Explorer { store, work }
    }

    fn index(
        mut self,
        roots: Vec<(Found, Place)>,
        assembly: &Assembly,
    ) -> Result<Arc<Self>, Problem> {
        let mut sidecars = Candidates::default();
        for (root, place) in &roots {
            if let Some(fault) = place.is_named.then(|| why_useless(root)).flatten() {
                return Err(Problem::named(&root.path, fault));
            }
            sidecars.add(root);
        }
        for (root, place) in roots {
            self.add(root, None, place, &sidecars);
        }
        self.add_assembled(assembly)?;
        let cubins = (self.images.iter()).filter(|image| image.entry.kind == ImageKind::Cubin);
        self.fatbins_with_sass = cubins.map(|image| image.fatbin_id).collect();
        Ok(Arc::new(self))
    }

    fn add(&mut self, found: Found, parent: Option<&File>, place: Place, sidecars: &Candidates) {
        let id = self.files.len() as i64 + 1;
        let sidecar = sidecars.of(&found).transpose();
        let file = Arc::new(File {
            id,
            parent_id: parent.map(|parent| parent.id),
            link_unit: parent
                .filter(|parent| parent.kind == FileKind::Archive)
                .map_or(id, |parent| parent.link_unit),
            sidecar: sidecar
                .map_err(|it| self.listing_problems.insert(it))
                .unwrap_or(None),
            path: found.path,
            kind: found.kind,
            size: found.size,
            stored_size: found.stored_size,
            device_size: found.content.device_size,
            artifact_id: place.artifact_id,
            is_named: place.is_named && parent.is_none(),
            recording: found.recording.map(|it| *it),
            exports: found.content.exports,
            layer: found.layer,
            hidden_by: found.hidden_by,
            whole: found.whole,
            source: found.source,
        });
        self.files.push(file.clone());
        for fault in found.content.faults {
            self.listing_problems.insert(file.problem(fault));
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
            }));
        }
        for member in found.members {
            self.add(member, Some(&file), place, sidecars);
        }
    }
}

/// A thin archive names files that may be inputs too, or members of another. Says if any was.
fn drop_repeated_members(archive: &mut Found, seen: &mut HashSet<PathBuf>) -> bool {
    let count = archive.members.len();
    if archive.kind == FileKind::Archive {
        archive.members.retain(|member| {
            let file = member
                .disk_file()
                .filter(|_| member.content.faults.is_empty());
            file.is_none_or(|file| seen.insert(folder::real_path(&file.path)))
        });
    }
    archive.members.len() < count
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
        // What came before the damage in a stream is still shown, though the call fails.
        FileKind::Tar
        | FileKind::Cpio
        | FileKind::Deb
        | FileKind::Rpm
        | FileKind::Compressed
        | FileKind::Container
        | FileKind::Cache
            if found.any(|content| !content.entries.is_empty()) =>
        {
            None
        }
        _ if !found.content.faults.is_empty() => found.content.faults.first().cloned(),
        FileKind::Profile => {
            let refused = found
                .recording
                .as_ref()
                .filter(|it| it.format == Format::NsysReport);
            refused?.profile().err().cloned()
        }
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
        FileKind::Source => None,
        FileKind::Elf | FileKind::Pe | FileKind::Coff => no_cuda("it is a host-only binary"),
        FileKind::Container => {
            no_cuda("none of the files that a container of it would see has any")
        }
        kind if kind.has_members() => no_cuda("none of its members has any"),
        FileKind::Sass => no_cuda("it lists no SASS instruction"),
        FileKind::Other if found.path.to_lowercase().ends_with(".csv") => no_cuda(
            "it does not begin with the header of `ncu --csv` or `nsys stats`; give the file as the profiler wrote it",
        ),
        FileKind::Other => no_cuda(
            "it is not a cubin, fatbin, PTX, SASS listing, library, object, archive or profile",
        ),
        _ => no_cuda("it holds no image"),
    }
}
