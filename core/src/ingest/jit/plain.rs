//! Caches that hold cubins, PTX, objects and libraries as they are.

use super::{JitCache, at_home, in_user_cache, variable};

pub const FLASHINFER: JitCache = JitCache::new("flashinfer", || {
    let base = variable("FLASHINFER_WORKSPACE_BASE").or_else(std::env::home_dir)?;
    Some(base.join(".cache/flashinfer"))
});

pub const DEEP_GEMM: JitCache = JitCache::new("deep_gemm", || {
    variable("DG_JIT_CACHE_DIR").or_else(|| at_home(".deep_gemm"))
});

pub const TILELANG: JitCache = JitCache::new("tilelang", || {
    variable("TILELANG_CACHE_DIR").or_else(|| at_home(".tilelang/cache"))
});

pub const WARP: JitCache = JitCache::new("warp", || {
    variable("WARP_CACHE_PATH").or_else(|| in_user_cache("warp"))
});

pub const TORCH_EXTENSIONS: JitCache = JitCache::new("torch_extensions", || {
    variable("TORCH_EXTENSIONS_DIR").or_else(|| in_user_cache("torch_extensions"))
});
