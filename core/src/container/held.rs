//! Bytes in memory that stand for a file, so that all that takes a path also takes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::Bytes;
use crate::sync::lock;

static HELD: Mutex<BTreeMap<PathBuf, Weak<Bytes>>> = Mutex::new(BTreeMap::new());

/// While it lasts, reading its path gives its bytes.
pub struct Held {
    _bytes: Arc<Bytes>,
}

impl Held {
    /// The whole process shares the path, so it should hold a hash of the bytes. One that is held
    /// already keeps those that it has.
    pub fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        let mut all = lock(&HELD);
        all.retain(|_, it| it.strong_count() > 0);
        let known = all.get(&path).and_then(Weak::upgrade);
        let _bytes = known.unwrap_or_else(|| Arc::new(bytes.into()));
        all.insert(path, Arc::downgrade(&_bytes));
        Self { _bytes }
    }

    pub fn at(path: &Path) -> Option<Bytes> {
        lock(&HELD).get(path)?.upgrade().as_deref().cloned()
    }
}
