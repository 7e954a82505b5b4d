//! An image's layout. A size report asks for it by function and then by section, and it is a
//! twentieth of the image's size, so it outlives the scan that unpacked the image.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::OpenImage;
use crate::layout::{self, Category, Layout, Part};
use crate::sync::lock;

/// About 100 MB, which covers the largest wheel; later images are unpacked again.
const MOST_PARTS: usize = 2_000_000;

#[derive(Default)]
pub struct Layouts(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_image: HashMap<i64, Arc<Layout>>,
    parts: usize,
}

impl Layouts {
    fn of(&self, image: &OpenImage) -> Arc<Layout> {
        if let Some(known) = lock(&self.0).by_image.get(&image.id) {
            return known.clone();
        }
        let layout = Arc::new(Layout::new(image.parts(), image.stored_size()));
        let mut kept = lock(&self.0);
        if kept.parts + layout.parts.len() <= MOST_PARTS && !image.inputs.is_last_scan() {
            kept.parts += layout.parts.len();
            kept.by_image.insert(image.id, layout.clone());
        }
        layout
    }
}

impl OpenImage {
    pub fn layout(&self) -> &Layout {
        self.memo
            .get_or_compute::<Arc<Layout>>(|| self.inputs.layouts.of(self))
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
        vec![Part::new(None, "[opaque]".into(), Category::Opaque, size)]
    }

    /// Without its entry's header and padding, unless it shares the entry with a group.
    fn stored_size(&self) -> u64 {
        let payload = self.entry.payload.range.len() as u64;
        payload.min(self.entry.file_size)
    }
}
