//! Findings as text, for people and for editors.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use serde::Deserialize;

use super::layout::wrap;
use super::prose::Prose;
use super::{markdown_safe, palette, terminal_safe};
use crate::answer::{Answer, Section};
use crate::names::{shorten, shorten_apart};
use crate::units::human_time;
use crate::value::{Object, objects};

/// An editor shows a message in one line, where the name must leave room for the advice.
const NAME_IN_EDITOR: usize = 60;
/// What a heading needs beside the name.
const HEADING_MARGIN: usize = 20;

/// A row of `advise/findings`, or one of `findings`, which has no rank.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub rank: i64,
    pub path: String,
    pub arch: Option<String>,
    pub name: String,
    pub mangled: String,
    /// How many functions of its template have findings.
    pub instances: i64,
    pub weight: f64,
    pub total_impact: Option<f64>,
    pub impact: Option<f64>,
    pub rule: String,
    /// A kernel that was not matched has no score.
    pub severity: Option<String>,
    pub confidence: Option<String>,
    pub evidence: Option<String>,
    pub suggestion: Option<String>,
    bottleneck: Option<String>,
    bottleneck_rank: Option<i64>,
    pub pc: Option<i64>,
    pub source_file: Option<String>,
    pub line: Option<i64>,
    pub time_us: Option<f64>,
    pub speedup: Option<f64>,
    pub saved_us: Option<f64>,
    is_masked: Option<bool>,
}

impl Finding {
    pub fn all(rows: Vec<Object>) -> Result<Vec<Self>> {
        Ok(serde_json::from_value(rows.into())?)
    }

    /// `k.cu:12`.
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.source_file.as_ref()?, self.line?))
    }

    /// The evidence and the suggestion, as sentences.
    pub fn message(&self) -> String {
        let evidence = self.evidence.as_deref().unwrap_or(&self.rule);
        let suggestion = self.suggestion.as_deref().unwrap_or_default();
        let text = format!("{}. {suggestion}", evidence.trim_end_matches('.'));
        text.trim_end().to_owned() + &self.price().unwrap_or_default()
    }

    fn price(&self) -> Option<String> {
        let (speedup, saved) = (self.speedup?, microseconds(self.saved_us?));
        Some(match self.is_masked? {
            true => format!(" That would save about {saved} once the rest is fixed."),
            false => format!(" That would save about {saved}, a speed-up of {speedup:.2}."),
        })
    }
}

fn microseconds(time: f64) -> String {
    human_time((1000.0 * time) as i64)
}

/// No slice is empty.
pub fn by_function(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|a, b| a.rank == b.rank)
}

/// The function's primary bottleneck for a rank of 1, and so on.
pub fn bottleneck(of_function: &[Finding], rank: i64) -> Option<&str> {
    let ranked = of_function
        .iter()
        .find(|it| it.bottleneck_rank == Some(rank));
    ranked?.bottleneck.as_deref()
}

pub fn for_people(
    section: &Section,
    is_folded: bool,
    is_measured: bool,
    prose: &mut Prose,
) -> Result<()> {
    let findings = &Finding::all(section.objects())?;
    if findings.is_empty() {
        prose.gap()?;
        writeln!(prose.out, "No rule found anything.")?;
    }
    let room = (prose.style.width).map_or(usize::MAX, |width| width.saturating_sub(HEADING_MARGIN));
    let names = Vec::from_iter(by_function(findings).map(|it| it[0].name.as_str()));
    for (of_function, name) in by_function(findings).zip(shorten_apart(&names, room)) {
        let Finding { rank, arch, .. } = &of_function[0];
        let arch = arch.as_deref().unwrap_or("unknown target");
        prose.heading(&format!("{rank}. {name} ({arch})"))?;
        let share =
            is_measured.then(|| format!("{:.1}% of the time. ", 100.0 * of_function[0].weight));
        let about = share.unwrap_or_default() + &about(of_function, is_folded);
        if prose.is_markdown {
            writeln!(prose.out, "{}\n", markdown_safe(&about))?;
            for finding in of_function {
                let [rule, label, message] = [&finding.rule, &label(finding), &finding.message()]
                    .map(|it| markdown_safe(it));
                writeln!(prose.out, "- **{rule}** ({label}): {message}")?;
            }
            continue;
        }
        write_wrapped(prose, 3, &about)?;
        for finding in of_function {
            let (rule, label) = (terminal_safe(&finding.rule), label(finding));
            writeln!(
                prose.out,
                "   {}: {}",
                prose.style.paint(palette::BOLD, &rule),
                terminal_safe(&label)
            )?;
            write_wrapped(prose, 6, &finding.message())?;
        }
    }
    Ok(())
}

/// As a compiler prints them. A source line gets each rule once, however many kernels it is part of.
pub fn for_editors(answer: &Answer, out: &mut dyn Write) -> Result<()> {
    let rows = answer.section("rows").map(Section::batches).transpose()?;
    let findings = &Finding::all(objects(&rows.unwrap_or_default()))?;
    let mut seen = HashSet::new();
    for finding in findings {
        let Finding { rule, path, .. } = finding;
        let place = match finding.place() {
            Some(place) if !seen.insert((place.clone(), rule)) => continue,
            place => place.unwrap_or_else(|| path.clone()),
        };
        let level = if finding.severity.as_deref() == Some("low") {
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
        writeln!(out, "{}", terminal_safe(&line))?;
    }
    Ok(())
}

fn about(of_function: &[Finding], is_folded: bool) -> String {
    let Finding {
        path,
        instances,
        time_us,
        ..
    } = &of_function[0];
    let verdict = match [1, 2].map(|rank| bottleneck(of_function, rank)) {
        [Some(primary), Some(secondary)] => format!("Bottleneck: {primary}, then {secondary}. "),
        [Some(primary), None] => format!("Bottleneck: {primary}. "),
        _ => String::new(),
    };
    let time = time_us.map(|it| format!("About {} a launch. ", microseconds(it)));
    let verdict = time.unwrap_or_default() + &verdict;
    match is_folded && *instances > 1 {
        true => format!("{verdict}In {path}; the worst of {instances} instances with findings."),
        false => format!("{verdict}In {path}."),
    }
}

fn label(finding: &Finding) -> String {
    let parts = [
        (finding.severity.as_ref()).map(|it| format!("{it} severity")),
        (finding.confidence.as_ref()).map(|it| format!("{it} confidence")),
        (finding.place().or(finding.pc.map(|pc| format!("{pc:#x}")))).map(|it| format!("at {it}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn write_wrapped(prose: &mut Prose, indent: usize, text: &str) -> Result<()> {
    let room = prose
        .style
        .width
        .map_or(usize::MAX, |width| width.saturating_sub(indent));
    (wrap(&terminal_safe(text), room).lines())
        .try_for_each(|line| Ok(writeln!(prose.out, "{:indent$}{line}", "")?))
}
