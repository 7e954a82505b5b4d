//! The manual's links lead somewhere, it names the real commands and flags, and its examples run.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Scratch, cuxray, read, root};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap();
    let others = [
        "",
        "page",
        "core/tests/decode",
        "tools/learn-sass",
        "python",
    ];
    (docs.map(|entry| entry.unwrap().path()))
        .chain(others.map(|folder| root().join(folder).join("README.md")))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        (words.replace(' ', "-")).replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

#[test]
fn links_lead_to_files_and_headings() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    for (path, text) in pages() {
        for link in link.captures_iter(&text) {
            let target = match &link[1] {
                "" => path.clone(),
                file => path.with_file_name(file),
            };
            let has = |anchor: regex::Match| anchors(&target).contains(&anchor.as_str().to_owned());
            let leads = target.exists() && link.get(2).is_none_or(has);
            assert!(leads, "{}: {}", path.display(), &link[0]);
        }
    }
}

#[test]
fn every_command_is_listed() {
    let manual = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    let help = cuxray(["--help"]).ok();
    let command = Regex::new(r"(?m)^  ([a-z][a-z-]+)  ").unwrap();
    let names: Vec<_> = (command.captures_iter(&help))
        .map(|found| found[1].to_owned())
        .collect();
    assert!(names.contains(&"gate".to_owned()));
    for name in names.iter().filter(|name| *name != "help") {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn every_flag_exists() {
    let script = cuxray(["completions", "bash"]).ok();
    let known: Vec<_> = script.split([' ', '"']).collect();
    let flag = Regex::new(r"`(--[a-z-]+[a-z])[` ]").unwrap();
    for page in [
        "tour",
        "commands",
        "kernels",
        "advice",
        "text",
        "fleets",
        "queries",
        "gates",
        "ci",
        "loads",
        "diff",
        "accuracy",
        "estimates",
        "memory",
        "tuning",
        "page",
    ] {
        let text = fs::read_to_string(root().join(format!("docs/{page}.md"))).unwrap();
        for flag in flag.captures_iter(&text) {
            assert!(known.contains(&&flag[1]), "{page}: {}", &flag[1]);
        }
    }
}

/// Each page's fenced blocks run in order, in a folder of the page's own:
///
/// - `console` and `sh`: each `cuxray` command. In `console`, the lines below it must be its
///   output, where a line of `…` stands for any lines.
/// - `shellsession`: like `console`, but it needs the real nvcc.
/// - `sql`: on `lib.so`.
/// - Any block with a file name after its language is saved under that name, for later commands.
///
/// What needs a real library goes in a `text` block.
#[cfg(unix)]
mod examples {
    use std::process::Command;

    use super::*;
    use crate::support::{Done, fixture, zip_of};

    /// Fixtures, under the names that examples give to a reader's own files.
    fn stand_ins() -> Scratch {
        let folder = Scratch::new();
        let at = |name| folder.path().join(name);
        let library = read("page/library.fatbin");
        fs::create_dir(at("build")).unwrap();
        for name in ["lib.so", "build/lib.so", "_C.abi3.so"] {
            fs::write(at(name), &library).unwrap();
        }
        fs::write(at("vllm-0.whl"), zip_of(&[("vllm/_C.so", &library)])).unwrap();
        fs::copy(fixture("page/old.cubin"), at("old.so")).unwrap();
        fs::copy(fixture("page/new.cubin"), at("new.so")).unwrap();
        std::os::unix::fs::symlink(fixture(""), at("fixtures")).unwrap();
        folder
    }

    fn run(folder: &Path, command: &str, shown: &[&str], nvcc: Option<&str>) {
        let programs = Path::new(env!("CARGO_BIN_EXE_cuxray")).parent().unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(folder).env_clear();
        shell.env("PATH", programs).env("CUDA_PATH", folder);
        if let Some(nvcc) = nvcc {
            // It needs the host's compiler.
            let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
            shell.env("CUXRAY_NVCC", nvcc).env("PATH", path);
        }
        let done = Done::of(shell.env("COLUMNS", "120"));
        let may_find = command.starts_with("cuxray gate") || command.contains("--fail-on");
        assert!(done.code <= may_find.into(), "{command}\n{}", done.stderr);
        let lines: Vec<_> = done.stdout.lines().map(str::trim_end).collect();
        let is_as_shown = shown.is_empty() || matches(shown, &lines);
        assert!(is_as_shown, "{command} now prints:\n{}", done.stdout);
    }

    fn matches(shown: &[&str], lines: &[&str]) -> bool {
        match shown {
            [] => lines.is_empty(),
            ["…", rest @ ..] => (0..=lines.len()).any(|skipped| matches(rest, &lines[skipped..])),
            [first, rest @ ..] => lines.first() == Some(first) && matches(rest, &lines[1..]),
        }
    }

    /// The commands of a block, each with the output that it shows.
    fn commands<'a>(language: &str, body: &'a str) -> Vec<(&'a str, Vec<&'a str>)> {
        let mut commands = Vec::new();
        for line in body.lines() {
            match (language, line.strip_prefix("$ ")) {
                ("sh", _) => commands.push((line, Vec::new())),
                ("console", Some(command)) => commands.push((command, Vec::new())),
                ("console", None) => commands.last_mut().expect("a command").1.push(line),
                _ => {}
            }
        }
        commands.retain(|(command, _)| command.starts_with("cuxray "));
        commands
    }

    /// Says how many examples there were.
    fn run_page(text: &str, nvcc: Option<&str>) -> usize {
        let block = Regex::new(r"(?ms)^```(\w*) ?(\S*)\n(.*?)^```").unwrap();
        let folder = stand_ins();
        let mut ran = 0;
        for (_, [language, name, body]) in block.captures_iter(text).map(|it| it.extract()) {
            let language = match (language, nvcc) {
                ("shellsession", Some(_)) => "console",
                (_, Some(_)) => continue,
                _ => language,
            };
            let mut commands = commands(language, body);
            if !name.is_empty() {
                folder.write(name, body);
            } else if language == "sql" {
                folder.write("example.sql", body);
                commands.push(("cuxray run example.sql lib.so", Vec::new()));
            }
            for (command, shown) in commands {
                run(folder.path(), command, &shown, nvcc);
                ran += 1;
            }
        }
        ran
    }

    #[test]
    fn run_and_print_what_is_shown() {
        let pages = pages();
        let ran: usize = std::thread::scope(|scope| {
            let runs: Vec<_> = (pages.iter())
                .map(|(_, text)| scope.spawn(|| run_page(text, None)))
                .collect();
            runs.into_iter().map(|run| run.join().unwrap()).sum()
        });
        assert!(ran > 50, "only {ran} examples were found");
    }

    #[test]
    #[ignore = "needs CUXRAY_NVCC, which .ci/checks/nvcc gives"]
    fn those_that_need_nvcc() {
        let nvcc = std::env::var("CUXRAY_NVCC").unwrap();
        let ran: usize = pages().iter().map(|it| run_page(&it.1, Some(&nvcc))).sum();
        assert!(ran >= 3, "only {ran} examples were found");
    }

    #[test]
    fn only_an_ellipsis_skips_lines() {
        assert!(matches(&["a", "…", "d"], &["a", "b", "c", "d"]));
        assert!(!matches(&["a", "c"], &["a", "b", "c"]));
        assert!(!matches(&["…", "b"], &["a", "b", "c"]));
    }
}
