//! A gate's answer in each format.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, RecordBatch, StringViewArray};

use super::junit::{self, TestCase};
use super::prose::Prose;
use super::rows::Style;
use super::sarif::root_of;
use super::{markdown_safe, terminal_safe};
use crate::answer::Answer;
use crate::units::counted;
use crate::value::{Object, text};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_MARKDOWN_ROWS: usize = 100;
const MARKDOWN_STYLE: Style = Style {
    full_names: false,
    width: Some(120),
    color: false,
};

/// Those that fail the gate, and those that could not be decided. Each has its `details` too.
pub fn violations(answer: &Answer) -> (Vec<Object>, Vec<Object>) {
    let rows = answer
        .objects("rows")
        .into_iter()
        .zip(answer.objects("details"));
    let rows = rows.map(|(row, details)| Object::from_iter(row.into_iter().chain(details)));
    rows.partition(|row| row["status"] != "unknown")
}

/// One line that says how it went, and on how many kernels.
pub fn verdict(answer: &Answer) -> String {
    let (failing, unknown) = violations(answer);
    let word = match (answer.errors().is_empty(), failing.len()) {
        (false, _) => "Could not tell",
        (true, 0) => "Passed",
        (true, _) => "Failed",
    };
    let count = |name| answer.fact(name).as_u64().unwrap_or(0) as usize;
    let mut parts = vec![counted(failing.len(), "violation")];
    for (count, what) in [
        (unknown.len(), "unknown"),
        (count("accepted"), "accepted by the baseline"),
    ] {
        parts.extend((count > 0).then(|| format!("{count} {what}")));
    }
    let kernels = match count("launches") {
        0 => counted(count("checked"), "kernel"),
        launches => counted(launches, "launch"),
    };
    let rules = counted(answer.objects("rules").len(), "rule");
    let note = (answer.fact("note").as_str()).map_or(String::new(), |note| format!(" {note}"));
    format!(
        "{word}: checked {kernels} against {rules}; {}.{note}",
        parts.join(", ")
    )
}

pub fn for_people(answer: &Answer, prose: &mut Prose) -> Result<()> {
    let ((failing, _), root) = (violations(answer), root_of(answer)?);
    if !prose.is_markdown {
        if !failing.is_empty() {
            prose.table(&readable(&failing, &root)?, prose.style)?;
            writeln!(prose.out)?;
        }
        return Ok(writeln!(prose.out, "{}", terminal_safe(&verdict(answer)))?);
    }
    writeln!(
        prose.out,
        "### cuxray gate\n\n**{}**",
        markdown_safe(&verdict(answer))
    )?;
    for error in answer.errors() {
        writeln!(prose.out, "\n> {}", markdown_safe(&error))?;
    }
    let (shown, rest) = failing.split_at(failing.len().min(MOST_MARKDOWN_ROWS));
    if !shown.is_empty() {
        writeln!(prose.out)?;
        prose.table(&readable(shown, &root)?, MARKDOWN_STYLE)?;
    }
    if !rest.is_empty() {
        writeln!(prose.out, "\nAnd {} more.", rest.len())?;
    }
    Ok(())
}

pub fn junit(answer: &Answer, out: &mut dyn Write) -> Result<()> {
    anyhow::ensure!(
        answer.command == "gate",
        "this command does not write junit; choose a --format"
    );
    let ((failing, _), root) = (violations(answer), root_of(answer)?);
    let line = |found: &Object| {
        let parts = [
            cell(found, "name"),
            cell(found, "arch"),
            place(found, &root),
        ];
        format!(
            "{}: {}",
            Vec::from_iter(parts.into_iter().flatten()).join(", "),
            text(found, "message")
        )
    };
    let of_rule = |rule: Object| TestCase {
        name: text(&rule, "rule").into(),
        failures: (failing
            .iter()
            .filter(|it| it["rule"] == rule["rule"])
            .map(line))
        .collect(),
        errors: Vec::new(),
    };
    let mut cases = Vec::from_iter(answer.objects("rules").into_iter().map(of_rule));
    cases.push(TestCase {
        name: "every kernel could be checked".into(),
        failures: Vec::new(),
        errors: answer.errors(),
    });
    Ok(out.write_all(junit::junit("cuxray gate", &cases).as_bytes())?)
}

/// The columns that people need, less those that no row fills.
fn readable(violations: &[Object], root: &Path) -> Result<RecordBatch> {
    let row = |found: &Object| {
        let [rule, name, arch, message] =
            ["rule", "name", "arch", "message"].map(|it| cell(found, it));
        let is_worse = cell(found, "status").filter(|status| status == "worse");
        [rule, name, arch, message, is_worse, place(found, root)]
    };
    let rows = Vec::from_iter(violations.iter().map(row));
    let names = ["rule", "kernel", "arch", "violation", "baseline", "where"]
        .into_iter()
        .enumerate();
    let column = |(at, name): (usize, _)| {
        let cells = rows
            .iter()
            .map(|row| row[at].as_deref().unwrap_or_default());
        (
            name,
            Arc::new(StringViewArray::from_iter_values(cells)) as ArrayRef,
        )
    };
    let filled = names.filter(|&(at, _)| rows.iter().any(|row| row[at].is_some()));
    Ok(RecordBatch::try_from_iter(filled.map(column))?)
}

fn cell(row: &Object, column: &str) -> Option<String> {
    row[column].as_str().map(String::from)
}

fn place(found: &Object, root: &Path) -> Option<String> {
    let Some(file) = found["source_file"].as_str().map(Path::new) else {
        return cell(found, "path");
    };
    let file = file.strip_prefix(root).unwrap_or(file).display();
    Some((found["line"].as_i64()).map_or(file.to_string(), |line| format!("{file}:{line}")))
}
