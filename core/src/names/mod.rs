//! C++ names: demangling, the keys that group and match kernels, and shortening for display.

mod contrast;
mod demangle;
mod file;
mod key;
mod nvcc;
mod outline;
mod pattern;
mod shorten;
mod spelling;
mod syntax;

pub use contrast::shorten_apart;
pub use demangle::demangle;
pub use file::{file_name, unversioned_file_name};
pub use key::{match_key, template, without_params};
pub use nvcc::{is_builtin, translation_unit, without_module_ids, without_static_prefix};
pub use outline::Outline;
pub use pattern::NamePattern;
pub use shorten::shorten;
pub use syntax::is_cpp_name;

/// Whether PyTorch's Inductor gave a kernel this name, which says what kind of loop it generated.
pub fn is_inductor(name: &str) -> bool {
    const KINDS: [&str; 7] = ["poi_", "red_", "per_", "tem_", "for_", "spl_", "unk_"];
    (name.strip_prefix("triton_"))
        .is_some_and(|rest| rest.is_empty() || KINDS.iter().any(|it| rest.starts_with(it)))
}
