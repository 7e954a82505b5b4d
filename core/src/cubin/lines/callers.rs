//! Older compilers, Triton's among them, do not say where a header's function was inlined. In a function of the
//! project's own, the last line of its own before that code stands in for the call.

use std::cell::LazyCell;

use super::{Frame, FrameId, Lines, Span};

impl Lines {
    /// `ptx` reads the table of PTX lines. Scheduling shuffles machine code, while PTX is still in the source's order.
    pub(super) fn guess_callers(&mut self, ptx: impl FnOnce() -> Lines) {
        let ptx = LazyCell::new(ptx);
        let (files, frames) = (&self.files, &mut self.frames);
        for spans in self.spans.chunk_by_mut(|a, b| a.section == b.section) {
            let is_inlined = |span: &Span| frames[span.frame.0].outer != span.frame;
            let is_system = |span: &Span| files[frames[span.frame.0].file].is_system;
            if is_system(&spans[0]) || spans.iter().any(is_inlined) || !spans.iter().any(is_system)
            {
                continue;
            }
            let (mut caller, ptx) = (spans[0].frame, ptx.of_section(spans[0].section));
            let mut spans = Vec::from_iter(spans);
            spans.sort_by_cached_key(|span| ptx.at(span.pcs.start).map(|it| it.inner.line));
            for span in spans {
                let frame = frames[span.frame.0];
                if files[frame.file].is_system {
                    span.frame = FrameId(frames.len());
                    frames.push(Frame {
                        own: caller,
                        outer: caller,
                        ..frame
                    });
                } else {
                    caller = span.frame;
                }
            }
        }
    }
}
