//! The manual's links lead somewhere, and its examples on the fixtures run.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::root;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    (docs.chain([root().join("README.md")]))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn links_lead_to_files() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for (path, text) in pages() {
        for target in link.captures_iter(&text) {
            assert!(
                path.with_file_name(&target[1]).exists(),
                "{}: {}",
                path.display(),
                &target[1]
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn examples_on_the_fixtures_run() {
    let block = Regex::new(r"(?s)```sh\n(cuxray .*?)```").unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root().join("fixtures"), folder.path().join("fixtures")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_cuxray")).parent().unwrap();
    let mut ran = 0;
    for (_, text) in pages() {
        for script in block
            .captures_iter(&text)
            .filter(|script| script[1].contains(" fixtures/"))
        {
            let mut shell = std::process::Command::new("/bin/sh");
            shell
                .args(["-ec", &script[1]])
                .env("PATH", programs)
                .current_dir(&folder);
            crate::support::Done::of(&mut shell).ok();
            ran += 1;
        }
    }
    assert!(ran > 0);
}
