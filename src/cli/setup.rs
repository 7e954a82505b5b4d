//! `cuxray setup`: installs the outside tools that cuxray can use.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::progress::tell;
use crate::answer::Verdict;
use crate::pending::{self, Temporary};
use crate::toolkit::Tool;

/// For Linux on x86-64 and AArch64, and for Windows. The first has ptxas, and nvcc needs them all.
const WHEELS: &str = include_str!("wheels.txt");
/// Ways to start pip, the most reliable first.
const PIPS: [&[&str]; 4] = [
    &["python3", "-m", "pip"],
    &["python", "-m", "pip"],
    &["pip3"],
    &["pip"],
];

#[derive(clap::Args)]
pub struct Args {
    /// nvcc compiles .cu files, and comes with ptxas, which assembles .ptx files. NVIDIA's licence applies to both
    #[arg(value_parser = Tool::ALL.map(Tool::name))]
    tool: String,
}

pub fn run(Args { tool }: Args) -> Result<Verdict> {
    let mut chosen = Tool::ALL.into_iter().filter(|it| it.name() == tool);
    chosen.try_for_each(set_up).map(|()| Verdict::Fine)
}

pub fn set_up(tool: Tool) -> Result<()> {
    let folder =
        (tool.own_packages()).context("cannot tell where to install; set HOME or XDG_DATA_HOME")?;
    let wheels =
        Vec::from_iter(
            WHEELS
                .lines()
                .take(if tool == Tool::Ptxas { 1 } else { usize::MAX }),
        );
    let pins = Vec::from_iter(wheels.iter().filter_map(|it| it.split(' ').next()));
    let is_there = |pin: &&str| {
        folder
            .join(pin.replace('-', "_").replace("==", "-") + ".dist-info")
            .is_dir()
    };
    if !pins.iter().all(is_there) || tool.in_packages(&folder).is_empty() {
        tell(
            "setup",
            format_args!("installing {} with pip", pins.join(" ")),
        );
        install(tool, &wheels, &folder)
            .with_context(|| format!("cannot install into {}", folder.display()))?;
    }
    for program in tool.in_packages(&folder) {
        tell(
            "setup",
            format_args!("{} is at {}", tool.name(), program.display()),
        );
    }
    Ok(())
}

/// Fills a new folder and then renames it, so that a failure leaves what was there.
fn install(tool: Tool, wheels: &[&str], folder: &Path) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    let scratch = Temporary::folder(parent)?;
    fs::write(scratch.path().join("requirements.txt"), wheels.join("\n"))?;
    // `python -m` imports from the current folder, so it runs in ours.
    let pip = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(scratch.path());
        command
    };
    let works = |words: &&[&str]| {
        pending::run(pip(words).arg("--version")).is_ok_and(|(status, _)| status.success())
    };
    let words = PIPS
        .into_iter()
        .find(works)
        .context("no pip was found on PATH")?;
    let (status, said) = pending::run(
        pip(words)
            .args([
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--no-deps",
                "--only-binary=:all:",
            ])
            .args([
                "--require-hashes",
                "--requirement",
                "requirements.txt",
                "--target",
                "packages",
            ]),
    )?;
    let packages = scratch.path().join("packages");
    if !status.success() || tool.in_packages(&packages).is_empty() {
        let name = tool.name();
        bail!(
            "pip did not deliver {name} ({status}); NVIDIA builds it for Linux and Windows only\n{said}"
        );
    }
    if folder.exists() {
        fs::rename(folder, scratch.path().join("replaced"))?;
    }
    Ok(fs::rename(packages, folder)?)
}
