//! `cuxray doctor`: the tools, GPUs and caches of this machine.

use std::env::consts::{ARCH, OS};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use regex::Regex;

use super::Devices;
use super::plan::{Context, Plan, Steps};
use crate::answer::{Answer, Layout, Section};
use crate::engine::Rows;
use crate::ingest::jit;
use crate::toolkit::Tool;

/// Say which tools, GPUs and JIT caches this machine has
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Doctor {}

/// Its kind, name, status and detail.
type Row = [String; 4];

impl Steps for Doctor {
    const NAME: &'static str = "doctor";

    fn plan(&self, _: &mut Plan) -> Result<()> {
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, _: &Context) -> Result<()> {
        let own = [
            "program",
            "cuxray",
            env!("CARGO_PKG_VERSION"),
            &format!("on {OS}, {ARCH}"),
        ];
        let mut rows = vec![own.map(String::from)];
        rows.extend(Tool::ALL.into_iter().flat_map(tools).chain(gpus()));
        rows.extend(caches());
        let rows = Rows::of_texts(["kind", "name", "status", "detail"], &rows);
        answer
            .sections
            .push(Section::new("rows", Layout::Table, rows));
        Ok(())
    }
}

/// In the order in which they are tried.
fn tools(tool: Tool) -> Vec<Row> {
    let (name, programs) = (tool.name(), tool.find());
    let row = |status: &str, detail: &str| ["tool", name, status, detail].map(String::from);
    let inputs = if tool == Tool::Nvcc { ".cu" } else { ".ptx" };
    match std::env::var_os(tool.variable()) {
        Some(_) if programs.is_empty() => {
            vec![row("off", &format!("{} is empty", tool.variable()))]
        }
        _ if programs.is_empty() => {
            vec![row(
                "missing",
                &format!("only {inputs} files need it; `cuxray setup {name}` installs it"),
            )]
        }
        _ => Vec::from_iter(programs.iter().map(|it| {
            row(
                version(it).as_deref().unwrap_or("does not run"),
                &it.display().to_string(),
            )
        })),
    }
}

fn version(program: &Path) -> Option<String> {
    let mut command = Command::new(std::path::absolute(program).ok()?);
    let said = command
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?
        .stdout;
    let said = String::from_utf8_lossy(&said);
    Some(Regex::new(r"V(\d+\.[\d.]+)").ok()?.captures(&said)?[1].into())
}

/// It reads none of them, which could take long.
fn caches() -> impl Iterator<Item = Row> {
    jit::existing().map(|(name, folder)| {
        ["cache", name, "found", &folder.display().to_string()].map(String::from)
    })
}

fn gpus() -> Vec<Row> {
    match Devices::named(&["auto".into()]) {
        Ok(Devices { all, local_driver }) => Vec::from_iter(all.iter().map(|it| {
            let driver = format!("driver {}", local_driver.as_deref().unwrap_or_default());
            [
                "gpu".into(),
                it.to_string(),
                format!("sm_{}", it.limits.sm),
                driver,
            ]
        })),
        Err(_) => vec![
            [
                "gpu",
                "nvidia-smi",
                "missing",
                "only --device auto needs a GPU",
            ]
            .map(String::from),
        ],
    }
}
