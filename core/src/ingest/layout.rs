//! An image's layout. A size report asks for it by function and then by section, and it is a
//! twentieth of the image's size, so it outlives the scan that unpacked the image.

use std::sync::Arc;

use super::OpenImage;
use super::cache::CacheKey;
use crate::layout::{self, Category, Layout, Part, Place, Region};

impl OpenImage {
    pub fn layout(&self) -> &Layout {
        self.memo.get_or_compute::<Arc<Layout>>(|| {
            let (cache, key) = (&self.reader.cache, CacheKey::Layout(self.identity(self.id)));
            cache.get(key).unwrap_or_else(|| {
                let layout = Arc::new(Layout::new(&self.parts(), self.stored_size()));
                let bytes = size_of_val(&layout.parts[..]);
                match self.bytes() {
                    Some(_) => {
                        cache.get_or_insert(key, self.reader.for_later_scans(), || (layout, bytes))
                    }
                    // Each reader must open a damaged image, to learn of the damage.
                    None => layout,
                }
            })
        })
    }

    /// An id of its own or of a function's, made unique among all inputs that share a cache.
    pub(super) fn identity(&self, id: i64) -> u128 {
        u128::from(self.file.source.id) << 64 | id as u128
    }

    fn parts(&self) -> Vec<Part> {
        if let Some(cubin) = self.cubin() {
            return cubin.parts();
        }
        if let Some((text, module)) = self.ptx() {
            let functions = module
                .functions
                .iter()
                .map(|function| function.range.clone());
            return layout::of_ptx(text.len(), functions);
        }
        let size = self.entry.size() as usize;
        vec![Part::new(
            None,
            Place::Outside(Region::Opaque),
            Category::Opaque,
            size,
        )]
    }

    /// Without its entry's header and padding, unless it shares the entry with a group.
    fn stored_size(&self) -> u64 {
        let payload = self.entry.payload.range.len() as u64;
        payload.min(self.entry.file_size)
    }
}
