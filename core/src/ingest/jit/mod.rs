//! The caches of JIT compilers: where each lies, and how to get the cubins out of its files.
//!
//! A cache of plain cubins or libraries needs only its folder, in `plain.rs`. One with a format of
//! its own gets a file here. Either way it is named in [`CACHES`].

mod copies;
mod cupy;
mod cute;
mod cutile;
mod driver;
mod inductor;
mod jax;
mod numba;
mod pickle;
mod plain;
mod triton;

use std::env;
use std::ops::Range;
use std::path::PathBuf;

pub(super) use copies::drop_copies;
pub use triton::CACHE as TRITON;

use super::sidecar::Sidecar;
use crate::container::FileKind;
use crate::error::{Fault, FaultKind};

/// Where one folder lies in another, the earlier cache has its files.
pub const CACHES: [&JitCache; 14] = [
    &driver::CACHE,
    &cupy::CACHE,
    &numba::CACHE,
    &jax::CACHE,
    &inductor::CACHE,
    &inductor::VLLM,
    &triton::CACHE,
    &cutile::CACHE,
    &cute::CACHE,
    &plain::FLASHINFER,
    &plain::DEEP_GEMM,
    &plain::TILELANG,
    &plain::WARP,
    &plain::TORCH_EXTENSIONS,
];

pub struct JitCache {
    pub name: &'static str,
    /// Where this user's would be.
    pub folder: fn() -> Option<PathBuf>,
    pub(super) entries: Option<Entries>,
    pub(super) sidecars: Option<Sidecars>,
}

/// Files in a format of the cache's own.
pub(super) struct Entries {
    /// By the path, and the first [`FileKind::HEAD_BYTES`].
    claims: fn(&str, &[u8]) -> bool,
    pub read: fn(&[u8]) -> Result<Images, Fault>,
    /// Whether they repeat cubins that the cache also has as files.
    pub are_copies: bool,
}

/// The cubins or PTX modules of an entry.
pub(super) struct Images {
    /// What they lie in, unless that is the file itself.
    pub unpacked: Option<Vec<u8>>,
    pub ranges: Vec<Range<usize>>,
}

/// Files that lie beside a cubin, and say how it is launched.
pub(super) struct Sidecars {
    pub extension: &'static str,
    /// `None` for a file that shows no sign of being one.
    pub parse: fn(&[u8]) -> Result<Option<Sidecar>, Fault>,
    /// What is wrong if this cubin has such a file beside it.
    pub lacks: fn(&[u8]) -> Option<Fault>,
}

/// The name and the folder of each cache that this user has.
pub fn existing() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let all = (CACHES.iter()).filter_map(|cache| Some((cache.name, (cache.folder)()?)));
    all.filter(|(_, folder)| folder.is_dir())
}

impl JitCache {
    const fn new(name: &'static str, folder: fn() -> Option<PathBuf>) -> Self {
        Self {
            name,
            folder,
            entries: None,
            sidecars: None,
        }
    }

    const fn with_entries(
        self,
        claims: fn(&str, &[u8]) -> bool,
        read: fn(&[u8]) -> Result<Images, Fault>,
    ) -> Self {
        let are_copies = false;
        let entries = Some(Entries {
            claims,
            read,
            are_copies,
        });
        Self { entries, ..self }
    }
}

impl Images {
    fn in_file(ranges: Vec<Range<usize>>) -> Self {
        let unpacked = None;
        Self { unpacked, ranges }
    }
}

/// A binary or an archive is read as that, wherever it lies.
pub(super) fn reader_of(path: &str, head: &[u8]) -> Option<&'static Entries> {
    let mut readers = CACHES.iter().filter_map(|cache| cache.entries.as_ref());
    let reader = readers.find(|reader| (reader.claims)(path, head));
    reader.filter(|_| matches!(FileKind::of(head), FileKind::Other | FileKind::Compressed))
}

/// Whether it starts as a file does that was created and never written, as after a crash.
fn is_blank(head: &[u8]) -> bool {
    head.iter().take(64).all(|&byte| byte == 0)
}

pub(super) fn check_written(entry: &[u8]) -> Result<(), Fault> {
    match entry {
        [] => Err(Fault::new(FaultKind::Empty, "the file is empty")),
        _ if is_blank(entry) => Err(Fault::corrupt("the cache entry starts with zeros")),
        _ => Ok(()),
    }
}

pub(super) fn sidecars() -> impl Iterator<Item = &'static Sidecars> {
    CACHES.iter().filter_map(|cache| cache.sidecars.as_ref())
}

pub(super) fn may_be_sidecar(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    sidecars().any(|it| Some(it.extension) == extension)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|it| !it.is_empty())
        .map(PathBuf::from)
}

fn at_home(folder: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(folder))
}

fn in_user_cache(folder: &str) -> Option<PathBuf> {
    Some(
        variable("XDG_CACHE_HOME")
            .or_else(|| at_home(".cache"))?
            .join(folder),
    )
}

/// As Python's `getpass.getuser` finds it. A container often sets none of the variables.
fn user() -> Option<String> {
    let named = ["LOGNAME", "USER", "LNAME", "USERNAME"]
        .into_iter()
        .find_map(variable);
    let name = named.or_else(|| Some(env::home_dir()?.file_name()?.into()))?;
    Some(name.to_string_lossy().into_owned())
}

fn is_under(path: &str, folder: &str) -> bool {
    path.rsplit(['/', '\\', '!'])
        .skip(1)
        .any(|part| part == folder)
}
