//! Shared, immutable bytes: a mapped file, an unpacked buffer, or part of either.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::mapped::Map;
use super::pool::{self, Buffer};

enum Owner {
    Mapped(Map),
    Heap(Vec<u8>),
    Pooled(Option<Buffer>),
    Static(&'static [u8]),
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Self::Pooled(buffer) = self {
            buffer.take().into_iter().for_each(pool::give_back);
        }
    }
}

#[derive(Clone)]
pub struct Bytes {
    owner: Arc<Owner>,
    range: Range<usize>,
}

impl Bytes {
    fn new(length: usize, owner: Owner) -> Self {
        let (owner, range) = (Arc::new(owner), 0..length);
        Self { owner, range }
    }

    /// The start of a buffer, which returns to its pool when they are dropped.
    pub(super) fn pooled(buffer: Buffer, length: usize) -> Self {
        Self::new(length, Owner::Pooled(Some(buffer)))
    }

    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        Some(Self {
            owner: self.owner.clone(),
            range: self.range.start + range.start..self.range.start + range.end,
        })
    }

    /// The heap that these bytes account for. A mapped file takes none.
    pub fn heap_size(&self) -> usize {
        match *self.owner {
            Owner::Heap(_) | Owner::Pooled(_) => self.len(),
            Owner::Mapped(_) | Owner::Static(_) => 0,
        }
    }
}

impl From<Map> for Bytes {
    fn from(map: Map) -> Self {
        Self::new(map.len(), Owner::Mapped(map))
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes.len(), Owner::Heap(bytes))
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Self {
        Self::new(bytes.len(), Owner::Static(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let all: &[u8] = match &*self.owner {
            Owner::Mapped(map) => map,
            Owner::Heap(bytes) => bytes,
            Owner::Pooled(buffer) => buffer.as_ref().map_or(&[], |it| &it.pages),
            Owner::Static(bytes) => bytes,
        };
        &all[self.range.clone()]
    }
}
