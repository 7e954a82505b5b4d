//! Our own kernels, one for each instruction in `kernels.txt`.

use std::fmt::Write;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::nvdisasm::{run, target};

const INSTRUCTIONS: &str = include_str!("../kernels.txt");
/// The ptxas of CUDA 12 cannot list its versions.
const CUDA_12_PTX: &str = "8.0";

/// The cubin of all the kernels that ptxas accepts for `sm`, kept in `cache`.
pub fn cubin(sm: u32, tools: &Path, cache: &Path) -> Result<PathBuf> {
    let lines = INSTRUCTIONS
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut kernels: Vec<_> = lines.flat_map(expand).enumerate().map(kernel).collect();
    let mut hasher = DefaultHasher::new();
    kernels.hash(&mut hasher);
    let cubin = cache.join(format!("kernels-{:x}.sm_{sm}.cubin", hasher.finish()));
    let ptx = cubin.with_extension("ptx");

    let versions = run(Command::new(tools.join("ptxas")).arg("--list-version"))?.stdout;
    let version = String::from_utf8(versions)?
        .lines()
        .last()
        .unwrap_or(CUDA_12_PTX)
        .to_owned();
    let target = format!("sm_{}", target(sm));
    let header = format!(
        ".version {version} .target {target} .address_size 64 .global .texref image; .global .surfref canvas;"
    );
    while !cubin.exists() {
        fs::write(&ptx, format!("{header}\n{}", kernels.join("\n")))?;
        let output = run(Command::new(tools.join("ptxas"))
            .args(["-w", "-arch", &target, "-o"])
            .args([&cubin, &ptx]))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let line = |error: &str| {
            error
                .split_once(", line ")?
                .1
                .split_once(';')?
                .0
                .parse()
                .ok()
        };
        let refused: Vec<usize> = errors.lines().filter_map(line).collect();
        let count = kernels.len();
        let mut numbers = 2..;
        kernels.retain(|_| {
            numbers
                .next()
                .is_some_and(|number| !refused.contains(&number))
        });
        ensure!(output.status.success() || kernels.len() < count, "{errors}");
    }
    Ok(cubin)
}

/// Each way to choose one alternative from every `(a|b)`.
fn expand(line: &str) -> Vec<String> {
    let parts = line
        .split_once('(')
        .and_then(|(head, rest)| Some((head, rest.split_once(')')?)));
    match parts {
        Some((head, (choices, tail))) => (choices.split('|'))
            .flat_map(|choice| expand(&format!("{head}{choice}{tail}")))
            .collect(),
        None => vec![line.replace('!', "|")],
    }
}

/// A kernel, on one line, that runs `instruction` on operands that differ by thread, and again on
/// parameters, which ptxas keeps in constants and uniform registers.
fn kernel((number, instruction): (usize, String)) -> String {
    let mut body = String::new();
    for source in ["ld.volatile.global", "ld.param"] {
        let (text, registers) = name_registers(&instruction);
        let (mut before, mut after) = (String::new(), String::new());
        for (at, kind) in registers.into_iter().enumerate() {
            let own = format!("[own+{}]", 16 * at);
            let from = if source == "ld.param" {
                format!("[values+{}]", 16 * at)
            } else {
                own.clone()
            };
            let _ = match kind {
                "pred" => write!(
                    before,
                    ".reg .pred v{at}; {source}.b32 t, {from}; setp.ne.b32 v{at}, t, 0; "
                )
                .and(write!(after, "@v{at} st.volatile.global.b32 {own}, t; ")),
                _ => write!(
                    before,
                    ".reg .{kind} v{at}; {source}.{kind} v{at}, {from}; "
                )
                .and(write!(after, "st.volatile.global.{kind} {own}, v{at}; ")),
            };
        }
        body += &format!("{{ {before}{text}; {after}}} ");
    }
    format!(
        ".entry k{number}(.param .align 16 .b8 values[512]) {{ .reg .b32 t; .reg .b64 own; \
         mov.u32 t, %tid.x; mul.wide.u32 own, t, 512; {body}}}"
    )
}

/// Replaces each `$r` or `$r4` by fresh registers, and lists their types.
fn name_registers(instruction: &str) -> (String, Vec<&'static str>) {
    let mut pieces = instruction.split('$');
    let (mut text, mut registers) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let (letter, rest) = piece.split_at(1);
        let kind = match letter {
            "p" => "pred",
            "h" => "b16",
            "r" => "b32",
            "d" => "b64",
            _ => "b128",
        };
        let count = rest.chars().next().and_then(|digit| digit.to_digit(10));
        let first = registers.len();
        registers.resize(first + count.unwrap_or(1) as usize, kind);
        let names: Vec<_> = (first..registers.len())
            .map(|at| format!("v{at}"))
            .collect();
        text += &match count {
            Some(_) => format!("{{{}}}{}", names.join(", "), &rest[1..]),
            None => format!("{}{rest}", names[0]),
        };
    }
    (text, registers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_alternatives_and_names_registers() {
        let expanded = expand("ld(|.nc) $r(2|!$p), [$d]");
        assert_eq!(expanded.len(), 4);
        assert_eq!(name_registers(&expanded[0]).0, "ld {v0, v1}, [v2]");
        let named = ("ld.nc v0|v1, [v2]".to_owned(), vec!["b32", "pred", "b64"]);
        assert_eq!(name_registers(&expanded[3]), named);
    }
}
