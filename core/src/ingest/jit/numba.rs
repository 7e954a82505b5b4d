//! Numba's cache: a pickle for each compiled function, beside an index.

use super::{JitCache, in_user_cache, pickle, variable};

/// Unless the variable is set, the files lie in `__pycache__` beside their source if they can.
pub const CACHE: JitCache = JitCache::new("numba", || {
    variable("NUMBA_CACHE_DIR").or_else(|| in_user_cache("numba"))
})
.with_entries(|path, _| path.ends_with(".nbc"), pickle::read);
