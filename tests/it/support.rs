//! Runs the program as a user would, in `fixtures/`, with no NVIDIA tool in reach.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(path: &str) -> PathBuf {
    root().join("fixtures").join(path)
}

/// The words of a command line, of which those in single quotes may hold spaces.
pub fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    let words = parts.flat_map(|(nth, part)| part.split(move |c| c == ' ' && nth % 2 == 0));
    words.filter(|word| !word.is_empty()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in: {text}");
}

/// A temporary folder.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn dir(&self) -> &str {
        self.path().to_str().unwrap()
    }

    pub fn at(&self, name: &str) -> String {
        self.path().join(name).display().to_string()
    }

    /// Makes any folders on the way, and gives the file's path.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(self.at(name), bytes).unwrap();
        self.at(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.at(name)).unwrap()
    }

    /// Runs the program in it.
    pub fn run<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Done {
        Done::of(command().current_dir(self.path()).args(args))
    }
}

/// The program, ready for arguments.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuxray"));
    // The variable stands in for /usr/local/cuda.
    (command.current_dir(fixture("")).env_clear()).env("CUDA_PATH", fixture("no-toolkit"));
    command
}

#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().expect("killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Standard output, which must come with exit code 0.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    /// The run must have exited with 2, and said each of `words`.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) {
        assert_eq!(self.code, 2, "{self:?}");
        (words.iter()).for_each(|word| assert_has(&self.stderr, word));
    }
}

pub fn cuxray<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>) -> Done {
    Done::of(command().args(args))
}

/// The flat rows of a command.
#[track_caller]
pub fn rows<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>) -> Vec<Value> {
    let text = Done::of(command().args(args).args(["--format", "jsonl"])).ok();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// What a command writes with `--json`.
#[track_caller]
pub fn document(args: &[&str]) -> Value {
    serde_json::from_str(&cuxray([args, &["--json"]].concat()).ok()).unwrap()
}

/// Compares a generated file with what it should hold. With `UPDATE=1` it rewrites the file.
#[track_caller]
pub fn assert_current(path: &str, expected: &str) {
    let path = root().join(path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let found = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        found == expected,
        "{} is out of date; run this test with UPDATE=1",
        path.display()
    );
}

/// A folder that holds one shell script, to stand in for an NVIDIA tool on `PATH`.
#[cfg(unix)]
pub fn fake_program(name: &str, script: &str) -> Scratch {
    let folder = Scratch::new();
    // Written by a child: a file that this process holds open while another test forks cannot be run.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    let mut shell = Command::new("sh");
    Done::of(shell.args(["-c", write, &folder.at(name), script])).ok();
    folder
}

/// A zip archive of deflated members.
pub fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        std::io::Write::write_all(&mut archive, bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// `bytes` with every `from` replaced by `to`, which is as long.
pub fn patched(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, from).collect();
    assert!(!places.is_empty());
    for place in places {
        bytes[place..place + to.len()].copy_from_slice(to);
    }
    bytes
}

pub fn count_kernels(folder: &Path, input: &str) -> Done {
    let args = ["sql", "select count(*) from kernels", input, "-f", "csv"];
    Done::of(command().current_dir(folder).args(args))
}
