//! Runs NVIDIA's assembler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::Job;
use crate::pending::{self, Temporary};

/// The cubin, from the first of the programs that can make one; else what the first one said.
pub fn assemble(programs: &[PathBuf], ptx: &[u8], job: &Job) -> Result<Vec<u8>, String> {
    let attempt = |program: &PathBuf| {
        run(program, ptx, job).map_err(|cause| format!("{}: {cause}", program.display()))
    };
    attempt(&programs[0]).or_else(|cause| {
        (programs[1..]
            .iter()
            .find_map(|program| attempt(program).ok()))
        .ok_or(cause)
    })
}

fn run(program: &Path, ptx: &[u8], job: &Job) -> io::Result<Vec<u8>> {
    let folder = Temporary::folder(&env::temp_dir())?;
    let text: Vec<_> = crate::binary::until_nul(ptx).iter().map(plain).collect();
    let has_lines = memchr::memmem::find(&text, b".file").is_some();
    fs::write(folder.path().join("input.ptx"), text)?;
    let run = |extra: &[&str]| {
        pending::run(
            Command::new(std::path::absolute(program)?)
                .current_dir(folder.path())
                .args(["input.ptx", "-o", "output.cubin"])
                .args(has_lines.then_some("-lineinfo"))
                .args(job.options())
                .args(extra),
        )
    };
    let (mut status, mut said) = run(&[])?;
    // PTX from `nvcc -rdc` leaves some functions to the linker.
    if said.contains("Unresolved extern") {
        (status, said) = run(&["--compile-only"])?;
    }
    if status.success() {
        return fs::read(folder.path().join("output.cubin"));
    }
    let first_error = said
        .lines()
        .find(|line| line.contains("error") || line.contains("fatal"));
    Err(io::Error::other(
        match first_error.or(said.lines().next()) {
            Some(line) => {
                let line = line.trim_start_matches("ptxas").replace("input.ptx, ", "");
                line.split_whitespace().collect::<Vec<_>>().join(" ")
            }
            None => status.to_string(),
        },
    ))
}

/// ptxas refuses anything but ASCII, even in a comment.
fn plain(&byte: &u8) -> u8 {
    match byte {
        b'\r' => b' ',
        0x80.. => b'?',
        _ => byte,
    }
}
