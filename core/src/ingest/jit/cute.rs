//! The cache of CUTLASS's CuTe DSL: MLIR bytecode, in which a cubin is a plain string.

use super::{Images, JitCache, is_blank, user, variable};
use crate::container::cubins_in;
use crate::error::Fault;
use crate::names::file_name;

pub const CACHE: JitCache = JitCache::new("cute_dsl", || {
    let default = || {
        Some(
            std::env::temp_dir()
                .join(user()?)
                .join("cutlass_python_cache"),
        )
    };
    variable("CUTE_DSL_CACHE_DIR").or_else(default)
})
.with_entries(claims, read);

fn claims(path: &str, head: &[u8]) -> bool {
    (head.starts_with(b"ML\xefR") || path.ends_with(".mlir") && is_blank(head))
        && file_name(path).starts_with("cute_dsl_")
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    match cubins_in(file, 0..file.len()) {
        cubins if cubins.is_empty() => Err(Fault::unsupported(
            "no cubin was found in its MLIR bytecode",
        )),
        cubins => Ok(Images::in_file(cubins)),
    }
}
