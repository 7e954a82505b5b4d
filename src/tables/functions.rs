//! The `functions` table.

use super::launched::Launched;
use super::{Of, Rows, Table, stub};
use crate::fingerprint::Sameness;
use crate::names::is_inductor;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::All,
    bytes_per_row: 16 << 10,
    rows: &Rows::<Launched, ()> {
        rows: |_| vec![()],
        columns: columns! { |f, _|
            stub: stub::is_stub(f),
            stub_kind: stub::kind(f),
            binding: f.sass().and_then(|(cubin, info)| cubin.elf.symbols[info.symbol].binding()),
            language: language(f),
            code_hash: super::kernels::hash(f, Sameness::Exact),
            frame: f.info().and_then(|info| info.frame),
        },
    },
};

fn language(function: &Launched) -> &'static str {
    let name = function.mangled();
    // Numba mangles its names, and the CuTe DSL gives them this prefix.
    let is_plain = !name.starts_with("_Z") && !name.starts_with("kernel_cutlass");
    let is_python = || match function.image.ptx() {
        Some((_, module)) => module.files.values().any(|it| it.ends_with(".py")),
        None => (function.lines().at(0)).is_some_and(|it| it.outer.file.ends_with(".py")),
    };
    let has_fixed_block = || {
        let declared = function.declared();
        declared.block.is_some() || declared.max_threads.is_some()
    };
    if is_inductor(&name) {
        "inductor"
    } else if function.image.file.sidecar.is_some() || is_plain && has_fixed_block() && is_python()
    {
        "triton"
    } else {
        "cuda"
    }
}
