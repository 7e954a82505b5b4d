//! Replaces the reports of a gate that ended in an error, so that no earlier verdict stays in them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use super::args::{Format, OutputArgs};
use super::output::{Output, refuse_clashes};
use super::run;
use crate::answer::{Answer, Layout, Level, Section};
use crate::files::{is_sql_file, read_text};
use crate::gate::Baseline;

/// `words` is the whole command line, which may be one that does not parse.
pub fn rewrite_reports(words: &[OsString], error: &str) {
    let (mut output, mut reports, mut others) = (OutputArgs::default(), Vec::new(), Vec::new());
    let mut words = words.iter().skip(2).filter_map(|it| it.to_str()).peekable();
    while let Some(word) = words.next() {
        let (flag, attached) = match word.split_at_checked(2) {
            Some((flag @ ("-o" | "-f"), rest)) if !rest.is_empty() => {
                (flag, Some(rest.trim_start_matches('=')))
            }
            _ => word
                .split_once('=')
                .map_or((word, None), |(flag, it)| (flag, Some(it))),
        };
        let mut value = || attached.or_else(|| words.next_if(|next| !next.starts_with('-')));
        match flag {
            "--sarif" => reports.push((Format::Sarif, value().map(PathBuf::from))),
            "--junit" => reports.push((Format::Junit, value().map(PathBuf::from))),
            "--markdown" => reports.push((Format::Markdown, value().map(PathBuf::from))),
            "-o" | "--output" => output.output = value().map(PathBuf::from),
            "-f" | "--format" => {
                output.format = value().and_then(|it| Format::from_str(it, false).ok())
            }
            "--json" => output.json = true,
            // Any of these may name a file that the gate reads.
            _ => others.extend([word, word.rsplit('=').next().unwrap_or(word)]),
        }
    }
    reports.push((output.format(), output.output));
    let sections = vec![Section::new("rows", Layout::Violations, Default::default())];
    let mut answer = Answer {
        command: "gate",
        sections,
        ..Answer::default()
    };
    answer.tell(Level::Error, error);
    for (format, path) in reports {
        if let Some(path) = path.filter(|path| is_replaceable(path, &others)) {
            // The error that ended the gate is the one to tell.
            let _ = write_report(&answer, format, &path);
        }
    }
}

/// A flag whose value was forgotten takes the next word, which may be a rule or a baseline.
fn is_replaceable(path: &Path, others: &[&str]) -> bool {
    let is_baseline = || read_text(path).is_ok_and(|text| Baseline::parse(&text).is_ok());
    path != Path::new("-")
        && !is_sql_file(path)
        && refuse_clashes([path], others).is_ok()
        && (!path.exists() || path.is_file() && !is_baseline())
}

pub fn write_report(answer: &Answer, format: Format, path: &Path) -> Result<()> {
    let mut out = Output::open(Some(path))?;
    // A format that gates lack leaves the file empty.
    if format != Format::Html || answer.command != "gate" {
        run::write(answer, format, Default::default(), &mut out)?;
    }
    out.commit()
}
