//! The native part of the Python module `cuxray_sql`. `cuxray_sql/_native.pyi` has its types.

mod rows;
mod session;
mod task;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use cuxray::embed;
use pyo3::prelude::*;

/// As in the program. It serves only Rust's own allocations. On macOS it would share a fixed slot of
/// each thread with the copy inside pyarrow.
#[cfg(not(target_os = "macos"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

mod errors {
    pyo3::import_exception!(cuxray_sql._errors, Error);
    pyo3::import_exception!(cuxray_sql._errors, InputError);
    pyo3::import_exception!(cuxray_sql._errors, CompileError);
}

fn exception(error: cuxray::Error) -> PyErr {
    let message = error.to_string();
    match error {
        cuxray::Error::Input { path, .. } => errors::InputError::new_err((message, path)),
        cuxray::Error::Compiler { path, .. } => errors::CompileError::new_err((message, path)),
        _ => errors::Error::new_err(message),
    }
}

/// Runs the program, and ends the process with its exit code.
#[pyfunction]
fn main(py: Python, words: Vec<OsString>) {
    let verdict = py.detach(|| cuxray::main(words));
    let _ = std::io::stdout().flush();
    std::process::exit(verdict as i32)
}

#[pyfunction]
fn commands() -> String {
    embed::commands().to_string()
}

#[pyfunction]
fn devices(py: Python, text: &str) -> PyResult<Vec<(String, u32)>> {
    py.detach(|| embed::devices(text)).map_err(exception)
}

#[pyfunction]
fn format_of(path: PathBuf) -> Option<String> {
    embed::format_of(&path)
}

#[pyfunction]
fn example() -> &'static [u8] {
    embed::EXAMPLE
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(commands, module)?)?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(format_of, module)?)?;
    module.add_function(wrap_pyfunction!(example, module)?)?;
    module.add_class::<rows::Rows>()?;
    module.add_class::<session::Held>()?;
    module.add_class::<session::Reply>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<session::Tables>()?;
    module.add_class::<task::Task>()
}
