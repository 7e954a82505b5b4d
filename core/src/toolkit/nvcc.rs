//! Runs NVIDIA's compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::Job;
use super::options::{check_flags, check_foreign_word};
use crate::pending::{self, Temporary};

pub fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("cu"))
}

/// The cubin, or all that the compiler said. Only one that does not know the target leaves it to the next.
pub fn compile(programs: &[PathBuf], source: &Path, job: &Job) -> Result<Vec<u8>, String> {
    let real = source
        .canonicalize()
        .and_then(|real| Ok([real, std::path::absolute(source)?]));
    for path in real.map_err(|error| error.to_string())? {
        check_foreign_word(&path.to_string_lossy())?;
    }
    check_flags(&job.options()[1..])?;
    let mut outcome = Err(String::new());
    for program in programs {
        outcome = run(program, source, job)
            .unwrap_or_else(|error| Err(format!("cannot run {}: {error}", program.display())));
        if !(outcome.as_ref()).is_err_and(|said| said.contains("Unsupported gpu architecture")) {
            break;
        }
    }
    outcome
}

fn run(program: &Path, source: &Path, job: &Job) -> io::Result<Result<Vec<u8>, String>> {
    let folder = Temporary::folder(&env::temp_dir())?;
    let cubin = folder.path().join("output.cubin");
    let is_like_a_flag = source.to_string_lossy().starts_with(['-', '@']);
    // It runs where the user is, so that its messages name files as the user does.
    let (status, said) = pending::run(
        Command::new(std::path::absolute(program)?)
            .env("TMPDIR", folder.path())
            .args(["-cubin", "-lineinfo", "-x", "cu", "-o"])
            .arg(&cubin)
            .args(job.options())
            .arg(Path::new(if is_like_a_flag { "." } else { "" }).join(source)),
    )?;
    Ok(match status.success() {
        true => fs::read(cubin).map_err(|_| "nvcc wrote no cubin".to_owned()),
        false if said.trim().is_empty() => Err(format!("nvcc failed with {status}")),
        false => Err(said.trim_end().to_owned()),
    })
}
