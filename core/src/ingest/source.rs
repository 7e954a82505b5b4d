//! Gets the bytes of a file back when they are needed, so that memory stays bounded however many
//! archives are open.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::cache::{Cache, Reservation};
use crate::container::spool::Spool;
use crate::container::{Bytes, Compression, DiskFile, Packed};
use crate::error::Fault;
use crate::sync::lock;

/// What a mapped file is charged, since a process may hold only so many maps.
const MAP_CHARGE: usize = 64 << 10;
/// Scans go through files in order, so few are in use at once.
const SOURCES_IN_USE: usize = 2;

pub(super) enum Origin {
    Disk(Arc<DiskFile>),
    Memory(Bytes),
    Inside(Arc<Source>, Packed),
    Kept {
        bytes: Bytes,
        _room: Reservation,
    },
    Spooled(Arc<Mutex<Spool>>, Range<usize>),
    /// It went by in a stream, and was not kept.
    Passed,
}

pub struct Source {
    /// Unique in the process, for the keys of the cache.
    pub id: u64,
    pub(super) origin: Origin,
    /// Alive while it is cached or in some working set.
    content: Mutex<Weak<Bytes>>,
    cached: Mutex<Option<(Arc<Bytes>, Reservation)>>,
}

/// The content of the sources that a scan read last, which it needs whatever the budget.
#[derive(Default)]
pub struct WorkingSet(Mutex<VecDeque<Arc<Bytes>>>);

impl Source {
    pub(super) fn new(origin: Origin) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            origin,
            content: Mutex::default(),
            cached: Mutex::default(),
        })
    }

    pub fn on_disk(&self) -> Option<&DiskFile> {
        match &self.origin {
            Origin::Disk(file) => Some(file),
            _ => None,
        }
    }

    pub fn can_be_read(&self) -> bool {
        match &self.origin {
            Origin::Inside(parent, _) => parent.can_be_read(),
            origin => !matches!(origin, Origin::Passed),
        }
    }

    /// Keeps content that is already at hand, while there is room.
    pub fn cache(&self, bytes: &Bytes, cache: &Arc<Cache>) {
        if !self.is_borrowed()
            && let Some(reservation) = cache.reserve(bytes.heap_size().max(MAP_CHARGE))
        {
            let bytes = Arc::new(bytes.clone());
            *lock(&self.content) = Arc::downgrade(&bytes);
            *lock(&self.cached) = Some((bytes, reservation));
        }
    }

    /// Frees its content, which can still be read again.
    pub fn evict(&self) {
        *lock(&self.cached) = None;
    }

    /// As [`Self::read`], but it takes no place in the working set.
    pub fn read_once(&self, in_use: &WorkingSet) -> Result<Bytes, Fault> {
        let content = lock(&self.content).upgrade();
        content.map_or_else(|| self.fetch(in_use), |bytes| Ok(Bytes::clone(&bytes)))
    }

    pub fn read(&self, in_use: &WorkingSet) -> Result<Bytes, Fault> {
        if self.is_borrowed() {
            return self.fetch(in_use);
        }
        // Locked throughout, so that threads wait for one unpacking and do not each do their own.
        let mut content = lock(&self.content);
        let bytes = match content.upgrade() {
            Some(bytes) => bytes,
            None => Arc::new(self.fetch(in_use)?),
        };
        *content = Arc::downgrade(&bytes);
        if lock(&self.cached).is_none() {
            let mut in_use = lock(&in_use.0);
            in_use.retain(|other| !Arc::ptr_eq(other, &bytes));
            in_use.push_front(bytes.clone());
            in_use.truncate(SOURCES_IN_USE);
        }
        Ok(Bytes::clone(&bytes))
    }

    /// Whether its bytes are those of something else. A plain member would pin all of its archive.
    fn is_borrowed(&self) -> bool {
        match &self.origin {
            Origin::Disk(_) => false,
            Origin::Memory(_) | Origin::Kept { .. } | Origin::Spooled(..) | Origin::Passed => true,
            Origin::Inside(_, packed) => packed.compression == Compression::None,
        }
    }

    fn fetch(&self, in_use: &WorkingSet) -> Result<Bytes, Fault> {
        match &self.origin {
            Origin::Memory(bytes) | Origin::Kept { bytes, .. } => Ok(bytes.clone()),
            Origin::Spooled(spool, range) => lock(spool).read(range.clone()),
            Origin::Passed => Err(Fault::corrupt("it is too large, or not what it should be")),
            Origin::Disk(file) => file.map(),
            Origin::Inside(parent, packed) => packed.unpack(&parent.read(in_use)?),
        }
    }
}
