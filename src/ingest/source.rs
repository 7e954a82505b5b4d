//! Gets the bytes of a file back when they are needed, so that memory stays bounded however many
//! archives are open.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use crate::container::{Bytes, Compression, Packed};
use crate::error::Fault;
use crate::sync::lock;

/// The heap that unpacked members may hold for good. The rest are unpacked again for each scan.
const KEPT_BYTES: usize = 640 << 20;
/// What a mapped file is charged, since a process may hold only so many maps.
const MAP_CHARGE: usize = 64 << 10;
/// Scans go through files in order, so few are in use at once.
const RECENT_SOURCES: usize = 2;

pub enum Origin {
    Disk(PathBuf),
    Memory(Bytes),
    Inside(Arc<Source>, Packed),
}

pub struct Source {
    origin: Origin,
    held: Mutex<Option<Bytes>>,
}

impl Source {
    pub fn new(origin: Origin) -> Arc<Self> {
        let held = Mutex::default();
        Arc::new(Self { origin, held })
    }

    /// Frees its bytes, which can still be read again.
    pub fn let_go(&self) {
        *lock(&self.held) = None;
    }

    pub fn disk_path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Disk(path) => Some(path),
            _ => None,
        }
    }
}

/// Decides which sources hold on to their bytes.
#[derive(Default)]
pub struct Shelf {
    kept_bytes: Mutex<usize>,
    recent: Mutex<VecDeque<Weak<Source>>>,
}

impl Shelf {
    /// Holds bytes that are already at hand, while there is room.
    pub fn keep(&self, source: &Source, bytes: &Bytes) {
        let charge = match &source.origin {
            // A plain member would pin all of its archive, which is kept or not by itself.
            Origin::Inside(_, packed) if packed.compression == Compression::None => return,
            _ => bytes.heap_size().max(MAP_CHARGE),
        };
        let mut kept = lock(&self.kept_bytes);
        if *kept + charge <= KEPT_BYTES {
            *kept += charge;
            *lock(&source.held) = Some(bytes.clone());
        }
    }

    /// As [`Self::read`], but what it has to unpack takes no scan's source off the shelf.
    pub fn read_once(&self, source: &Source) -> Result<Bytes, Fault> {
        let held = lock(&source.held).clone();
        held.map_or_else(|| self.fetch(source), Ok)
    }

    pub fn read(&self, source: &Arc<Source>) -> Result<Bytes, Fault> {
        // Locked throughout, so that threads wait for one unpacking and do not each do their own.
        let mut held = lock(&source.held);
        if let Some(bytes) = &*held {
            return Ok(bytes.clone());
        }
        let bytes = self.fetch(source)?;
        match &source.origin {
            Origin::Memory(_) => return Ok(bytes),
            Origin::Inside(_, packed) if packed.compression == Compression::None => {
                return Ok(bytes);
            }
            _ => {}
        }
        *held = Some(bytes.clone());
        drop(held);
        self.remember(source);
        Ok(bytes)
    }

    fn fetch(&self, source: &Source) -> Result<Bytes, Fault> {
        match &source.origin {
            Origin::Memory(bytes) => Ok(bytes.clone()),
            Origin::Disk(path) => Ok(Bytes::map(path)?),
            Origin::Inside(parent, packed) => packed.unpack(&self.read(parent)?),
        }
    }

    fn remember(&self, source: &Arc<Source>) {
        let mut recent = lock(&self.recent);
        recent.push_back(Arc::downgrade(source));
        let excess = recent.len().saturating_sub(RECENT_SOURCES);
        let stale: Vec<_> = recent
            .drain(..excess)
            .filter_map(|stale| stale.upgrade())
            .collect();
        for source in stale {
            // Waiting here could deadlock with a thread that is reading the source's archive.
            match source.held.try_lock() {
                Ok(mut held) => *held = None,
                Err(_) => recent.push_back(Arc::downgrade(&source)),
            }
        }
    }
}
