//! TorchInductor's cache, and vLLM's, which is built on it. Kernels lie there as Triton writes
//! them, and again in the pickles of compiled graphs, which may also be shipped alone.

use super::{Entries, JitCache, in_user_cache, is_blank, is_under, pickle, user, variable};
use crate::names::file_name;

pub const CACHE: JitCache = JitCache {
    entries: Some(Entries {
        claims: |path, head| {
            let in_cache = || is_under(path, "fxgraph") || is_under(path, "aotautograd");
            let is_bare = || !file_name(path).contains('.');
            pickle::mentions(head, "torch._") && (in_cache() || is_bare())
                || is_blank(head) && in_cache() && is_bare()
        },
        read: pickle::read,
        are_copies: true,
    }),
    ..JitCache::new("inductor", || {
        let default = || Some(std::env::temp_dir().join(format!("torchinductor_{}", user()?)));
        variable("TORCHINDUCTOR_CACHE_DIR").or_else(default)
    })
};

pub const VLLM: JitCache = JitCache {
    entries: Some(Entries {
        claims: |path, _| {
            file_name(path).starts_with("artifact_") && is_under(path, "torch_compile_cache")
        },
        read: pickle::search,
        are_copies: true,
    }),
    ..JitCache::new("vllm", || {
        variable("VLLM_CACHE_ROOT").or_else(|| in_user_cache("vllm"))
    })
};
