//! Findings as text, for people and for editors.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;

use super::finding::{Finding, bottleneck, by_function};
use crate::cli::args::Format;
use crate::cli::run::Run;
use crate::names::shorten;
use crate::render::{markdown_safe, terminal_safe, wrap};

/// An editor shows a message in one line, where the name must leave room for the advice.
const NAME_IN_EDITOR: usize = 60;
/// What a heading needs beside the name.
const HEADING_MARGIN: usize = 20;

pub fn for_people(run: &mut Run, findings: &[Finding], is_folded: bool) -> Result<()> {
    if findings.is_empty() {
        writeln!(run, "No rule found anything.")?;
    }
    for of_function in by_function(findings) {
        let Finding {
            rank, name, arch, ..
        } = &of_function[0];
        let room =
            (run.style.width).map_or(usize::MAX, |width| width.saturating_sub(HEADING_MARGIN));
        let arch = arch.as_deref().unwrap_or("unknown target");
        run.heading(&format!("{rank}. {} ({arch})", shorten(name, room)))?;
        let about = about(of_function, is_folded);
        if run.format == Format::Markdown {
            writeln!(run, "{}\n", markdown_safe(&about))?;
            for finding in of_function {
                let [rule, label, message] = [&finding.rule, &label(finding), &finding.message()]
                    .map(|it| markdown_safe(it));
                writeln!(run, "- **{rule}** ({label}): {message}")?;
            }
            continue;
        }
        write_wrapped(run, 3, &about)?;
        for finding in of_function {
            let (rule, label) = (terminal_safe(&finding.rule), label(finding));
            let (bold, plain) = if run.style.color {
                ("\x1b[1m", "\x1b[0m")
            } else {
                ("", "")
            };
            writeln!(run, "   {bold}{rule}{plain}: {}", terminal_safe(&label))?;
            write_wrapped(run, 6, &finding.message())?;
        }
    }
    Ok(())
}

/// As a compiler prints them. A source line gets each rule once, however many kernels it is part of.
pub fn for_editors(run: &mut Run, findings: &[Finding]) -> Result<()> {
    let mut seen = HashSet::new();
    for finding in findings {
        let Finding { rule, path, .. } = finding;
        let place = match finding.place() {
            Some(place) if !seen.insert((place.clone(), rule)) => continue,
            place => place.unwrap_or_else(|| path.clone()),
        };
        let level = if finding.severity == "low" {
            "note"
        } else {
            "warning"
        };
        let name = shorten(&finding.name, NAME_IN_EDITOR);
        let arch = finding.arch.as_deref().unwrap_or("unknown target");
        let line = format!(
            "{place}: {level}: {name} ({arch}): {} [{rule}]",
            finding.message()
        );
        writeln!(run, "{}", terminal_safe(&line))?;
    }
    Ok(())
}

fn about(of_function: &[Finding], is_folded: bool) -> String {
    let Finding {
        path, instances, ..
    } = &of_function[0];
    let verdict = match [1, 2].map(|rank| bottleneck(of_function, rank)) {
        [Some(primary), Some(secondary)] => format!("Bottleneck: {primary}, then {secondary}. "),
        [Some(primary), None] => format!("Bottleneck: {primary}. "),
        _ => String::new(),
    };
    match is_folded && *instances > 1 {
        true => format!("{verdict}In {path}; the worst of {instances} instances with findings."),
        false => format!("{verdict}In {path}."),
    }
}

fn label(finding: &Finding) -> String {
    let parts = [
        Some(format!("{} severity", finding.severity)),
        (finding.confidence.as_ref()).map(|it| format!("{it} confidence")),
        (finding.place().or(finding.pc.map(|pc| format!("{pc:#x}")))).map(|it| format!("at {it}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn write_wrapped(run: &mut Run, indent: usize, text: &str) -> Result<()> {
    let room = run
        .style
        .width
        .map_or(usize::MAX, |width| width.saturating_sub(indent));
    (wrap(&terminal_safe(text), room).lines())
        .try_for_each(|line| Ok(writeln!(run, "{:indent$}{line}", "")?))
}
