//! Files that are mapped into memory, and that another program may write to meanwhile.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use memmap2::Mmap;

use super::{Bytes, Held};
use crate::error::{Fault, FaultKind, Problem};
use crate::sync::lock;

/// The length and the file of each map, by its address.
static MAPS: Mutex<BTreeMap<usize, (usize, Arc<DiskFile>)>> = Mutex::new(BTreeMap::new());

/// A regular file. All reads of it give the same bytes, or [`DiskFile::check`] fails from then on.
pub struct DiskFile {
    pub path: PathBuf,
    first_seen: OnceLock<Stamp>,
    has_changed: AtomicBool,
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self {
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(file),
            #[cfg(not(unix))]
            inode: 0,
            size: file.len(),
            modified: file.modified().ok(),
        }
    }
}

impl DiskFile {
    pub fn new(path: &Path) -> Arc<Self> {
        Arc::new(Self {
            path: path.to_owned(),
            first_seen: OnceLock::new(),
            has_changed: false.into(),
        })
    }

    /// Maps the file, so that only the pages that a query needs are read.
    pub fn map(self: &Arc<Self>) -> Result<Bytes, Fault> {
        if let Some(bytes) = Held::at(&self.path) {
            return Ok(bytes);
        }
        // Opening a FIFO or a device could hang.
        if !self.path.metadata()?.is_file() {
            let why = "it is not a regular file";
            return Err(Fault::new(FaultKind::Unreadable, why));
        }
        let file = File::open(&self.path)?;
        let now = file.metadata()?;
        self.note(*self.first_seen.get_or_init(|| Stamp::of(&now)) != Stamp::of(&now))?;
        // SAFETY: the map is only read, and no parser trusts a byte twice for memory safety.
        #[allow(unsafe_code)]
        let Ok(map) = (unsafe { Mmap::map(&file) }) else {
            // Some network and virtual file systems cannot map, and files in /proc may never end.
            let mut bytes = Vec::new();
            file.take(now.len()).read_to_end(&mut bytes)?;
            return Ok(bytes.into());
        };
        #[cfg(unix)]
        bus_error::catch();
        lock(&MAPS).insert(map.as_ptr().addr(), (map.len(), self.clone()));
        Ok(Map(map).into())
    }

    /// Fails if the file was written to. One that was deleted, or renamed over, keeps its bytes.
    pub fn check(&self) -> Result<(), Fault> {
        let now = self.path.metadata().map(|file| Stamp::of(&file));
        let both = self.first_seen.get().zip(now.ok());
        self.note(both.is_some_and(|(then, now)| then.inode == now.inode && *then != now))
    }

    fn note(&self, differs: bool) -> Result<(), Fault> {
        match self.has_changed.fetch_or(differs, Ordering::Relaxed) || differs {
            true => Err(Fault::new(
                FaultKind::Changed,
                "it changed while it was being read; try again once it is written",
            )),
            false => Ok(()),
        }
    }
}

/// A file that changed while it was mapped, which may have upset whatever was reading it.
pub fn changed_file() -> Option<Problem> {
    (lock(&MAPS).values())
        .find_map(|(_, file)| Some(Problem::named(file.path.display(), file.check().err()?)))
}

/// Maps a file of our own, which no other program can reach.
pub(super) fn temporary(file: &File) -> std::io::Result<Bytes> {
    // SAFETY: bytes that have been handed out are never written again, and the file never shrinks.
    #[allow(unsafe_code)]
    Ok(Map(unsafe { Mmap::map(file) }?).into())
}

pub(super) struct Map(Mmap);

impl Deref for Map {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        lock(&MAPS).remove(&self.0.as_ptr().addr());
    }
}

/// Reading a map past the end of a file that has shrunk raises SIGBUS. Zeros then take the map's
/// place, so that the reader can go on until it learns of the change.
#[cfg(unix)]
#[allow(unsafe_code)]
mod bus_error {
    use std::ffi::{c_int, c_void};
    use std::{mem, ptr};

    use libc::{MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, SIGBUS};

    use super::{MAPS, OnceLock, lock};

    static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

    pub fn catch() {
        // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature of SA_SIGINFO.
        EARLIER.get_or_init(|| unsafe {
            let [mut ours, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
            ours.sa_sigaction = (handle as *const ()).addr();
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(SIGBUS, &ours, &mut earlier);
            earlier
        });
    }

    extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel fills `info`. The signal comes from this thread's own read of a map,
        // which it never makes under the lock, and the range replaced is exactly that of the map.
        unsafe {
            let address = (*info).si_addr().addr();
            let maps = lock(&MAPS);
            if let Some((&start, (length, file))) = maps.range(..=address).next_back()
                && address - start < *length
            {
                let _ = file.note(true);
                let flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
                if libc::mmap(start as *mut c_void, *length, PROT_READ, flags, -1, 0) != MAP_FAILED
                {
                    return;
                }
            }
            // The access is tried again, and is then the earlier handler's to judge.
            libc::sigaction(SIGBUS, EARLIER.wait(), ptr::null_mut());
            // One that a program sent has no access to try again.
            if (*info).si_code <= 0 {
                libc::raise(SIGBUS);
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_is_written_to_is_noticed_and_one_that_is_replaced_keeps_its_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let (path, other) = (folder.path().join("a"), folder.path().join("b"));
        let open = || {
            fs::write(&path, [7; 1 << 17]).unwrap();
            let file = DiskFile::new(&path);
            (file.map().unwrap(), file)
        };
        let (bytes, file) = open();
        fs::write(&path, "").unwrap();
        assert_eq!(bytes[1 << 16], 0);
        assert_eq!(file.check().unwrap_err().kind, FaultKind::Changed);

        let (bytes, file) = open();
        fs::write(&other, "new").unwrap();
        fs::rename(&other, &path).unwrap();
        assert_eq!((bytes[1 << 16], file.check()), (7, Ok(())));
        assert_eq!(file.map().err().unwrap().kind, FaultKind::Changed);
    }
}
