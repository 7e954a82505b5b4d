//! A gate's result in each format.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use serde_json::{Value, json};

use super::check::Checked;
use super::rules::Rules;
use crate::cli::args::Format;
use crate::gate::{Status, Violation};
use crate::render::{self, RowWriter, Sarif, Style, TestCase, markdown_safe, terminal_safe};
use crate::units::counted;

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_MARKDOWN_ROWS: usize = 100;
const MARKDOWN_CELL_WIDTH: usize = 120;

/// Unlike a double, it prints a count as an integer.
const FIGURE: DataType = DataType::Decimal128(38, 6);

pub struct Report<'a> {
    rules: &'a Rules,
    checked: &'a Checked,
    /// The violations that no baseline accepts, those that are certain first.
    open: Vec<&'a Violation>,
    /// What there is to say about the baseline.
    note: Option<String>,
    source_root: &'a Path,
}

impl<'a> Report<'a> {
    pub fn new(
        rules: &'a Rules,
        checked: &'a Checked,
        note: Option<String>,
        source_root: &'a Path,
    ) -> Self {
        let open = checked
            .violations
            .iter()
            .filter(|found| found.status != Status::Accepted);
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|found| !found.fails());
        Self {
            rules,
            checked,
            open,
            note,
            source_root,
        }
    }

    pub fn render(&self, format: Format, style: Style) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        match format {
            Format::Table => self.table(&mut out, style)?,
            Format::Markdown => self.markdown(&mut out)?,
            Format::Json => writeln!(out, "{}", render::json_document(&self.json())?)?,
            Format::Sarif => writeln!(out, "{}", render::json_document(&self.sarif()?)?)?,
            Format::Junit => write!(out, "{}", self.junit())?,
            other => {
                let format = other.of_rows().context("choose a --format")?;
                write_batch(&mut out, format, style, &flat_rows(&self.open)?)?;
            }
        }
        Ok(out)
    }

    /// One line that says how it went, and on how many kernels.
    pub fn verdict(&self) -> String {
        let word = match (self.checked.doubts.errors.is_empty(), self.failing().len()) {
            (false, _) => "Could not tell",
            (true, 0) => "Passed",
            (true, _) => "Failed",
        };
        let mut parts = vec![counted(self.failing().len(), "violation")];
        let unknown = self.open.len() - self.failing().len();
        for (count, what) in [
            (unknown, "unknown"),
            (self.accepted(), "accepted by the baseline"),
        ] {
            parts.extend((count > 0).then(|| format!("{count} {what}")));
        }
        let (kernels, rules) = (
            counted(self.checked.kernels, "kernel"),
            counted(self.rule_ids().len(), "rule"),
        );
        let note = self
            .note
            .as_ref()
            .map_or(String::new(), |note| format!(" {note}"));
        format!(
            "{word}: checked {kernels} against {rules}; {}.{note}",
            parts.join(", ")
        )
    }

    fn failing(&self) -> &[&Violation] {
        &self.open[..self.open.partition_point(|found| found.fails())]
    }

    fn accepted(&self) -> usize {
        self.checked.violations.len() - self.open.len()
    }

    /// A budget may use one clause several times.
    fn rule_ids(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        for rule in self.rules.all() {
            if !ids.contains(&rule.id.as_str()) {
                ids.push(rule.id.as_str());
            }
        }
        ids
    }

    fn table(&self, out: &mut Vec<u8>, style: Style) -> Result<()> {
        if !self.failing().is_empty() {
            write_batch(
                out,
                render::Format::Table,
                style,
                &self.readable(self.failing())?,
            )?;
            writeln!(out)?;
        }
        Ok(writeln!(out, "{}", terminal_safe(&self.verdict()))?)
    }

    fn markdown(&self, out: &mut Vec<u8>) -> Result<()> {
        writeln!(
            out,
            "### cuxray gate\n\n**{}**",
            markdown_safe(&self.verdict())
        )?;
        for error in &self.checked.doubts.errors {
            writeln!(out, "\n> {}", markdown_safe(error))?;
        }
        let (shown, rest) = self
            .failing()
            .split_at(self.failing().len().min(MOST_MARKDOWN_ROWS));
        if !shown.is_empty() {
            writeln!(out)?;
            let style = Style {
                width: Some(MARKDOWN_CELL_WIDTH),
                color: false,
            };
            write_batch(out, render::Format::Markdown, style, &self.readable(shown)?)?;
        }
        if !rest.is_empty() {
            writeln!(out, "\nAnd {} more.", rest.len())?;
        }
        Ok(())
    }

    fn json(&self) -> Value {
        let violation = |found: &&Violation| {
            json!({
                "kernel": found.mangled.as_ref().or(found.name.as_ref()),
                "unit": found.path,
                "clause": found.rule,
                "value": found.value,
                "reason": found.message,
                "file": found.source_file,
                "line": found.line,
                "demangled": found.name,
                "arch": found.arch,
                "status": found.status.name(),
            })
        };
        let errors = &self.checked.doubts.errors;
        json!({
            "violations": Value::from_iter(self.failing().iter().map(violation)),
            "passed": errors.is_empty() && self.failing().is_empty(),
            "checked": self.checked.kernels,
            "accepted": self.accepted(),
            "unknown": Value::from_iter(self.open[self.failing().len()..].iter().map(violation)),
            "errors": errors,
        })
    }

    fn sarif(&self) -> Result<Value> {
        let sarif = Sarif {
            source_root: Some(self.source_root),
            rules: (self.rules.all().map(|rule| (&*rule.id, &*rule.description))).collect(),
            errors: &self.checked.doubts.errors,
        };
        Ok(sarif.log(&[flat_rows(self.failing())?]))
    }

    fn junit(&self) -> String {
        let line = |found: &&Violation| {
            let parts = [found.name.clone(), found.arch.clone(), self.place(found)];
            format!(
                "{}: {}",
                Vec::from_iter(parts.into_iter().flatten()).join(", "),
                found.message
            )
        };
        let of_rule = |id: &str| TestCase {
            name: id.into(),
            failures: (self
                .failing()
                .iter()
                .filter(|found| found.rule == id)
                .map(line))
            .collect(),
            errors: Vec::new(),
        };
        let mut cases: Vec<_> = self.rule_ids().into_iter().map(of_rule).collect();
        cases.push(TestCase {
            name: "every kernel could be checked".into(),
            failures: Vec::new(),
            errors: self.checked.doubts.errors.clone(),
        });
        render::junit("cuxray gate", &cases)
    }

    /// The columns that people need, less those that no row fills.
    fn readable(&self, violations: &[&Violation]) -> Result<RecordBatch> {
        let column = |get: &dyn Fn(&Violation) -> Option<String>| {
            let cells: Vec<_> = violations.iter().map(|found| get(found)).collect();
            let filled = cells.iter().map(|cell| cell.as_deref().unwrap_or_default());
            (cells.iter().any(Option::is_some))
                .then(|| Arc::new(StringViewArray::from_iter_values(filled)) as ArrayRef)
        };
        let columns = [
            ("rule", column(&|found| Some(found.rule.clone()))),
            ("kernel", column(&|found| found.name.clone())),
            ("arch", column(&|found| found.arch.clone())),
            ("violation", column(&|found| Some(found.message.clone()))),
            (
                "baseline",
                column(&|found| (found.status == Status::Worse).then(|| "worse".into())),
            ),
            ("where", column(&|found| self.place(found))),
        ];
        Ok(RecordBatch::try_from_iter(
            columns
                .into_iter()
                .filter_map(|(name, cells)| Some((name, cells?))),
        )?)
    }

    fn place(&self, found: &Violation) -> Option<String> {
        let Some(file) = found.source_file.as_deref().map(Path::new) else {
            return found.path.clone();
        };
        let file = file
            .strip_prefix(self.source_root)
            .unwrap_or(file)
            .display();
        Some(
            found
                .line
                .map_or(file.to_string(), |line| format!("{file}:{line}")),
        )
    }
}

fn flat_rows(violations: &[&Violation]) -> Result<RecordBatch> {
    let texts = |get: fn(&Violation) -> Option<&str>| {
        Arc::new(StringViewArray::from_iter(
            violations.iter().map(|found| get(found)),
        )) as ArrayRef
    };
    let values = violations
        .iter()
        .map(|found| found.value.as_ref()?.as_f64());
    let lines = violations.iter().map(|found| found.line);
    Ok(RecordBatch::try_from_iter([
        ("rule", texts(|found| Some(&found.rule))),
        ("status", texts(|found| Some(found.status.name()))),
        ("path", texts(|found| found.path.as_deref())),
        ("arch", texts(|found| found.arch.as_deref())),
        ("name", texts(|found| found.name.as_deref())),
        ("mangled", texts(|found| found.mangled.as_deref())),
        ("value", cast(&Float64Array::from_iter(values), &FIGURE)?),
        ("message", texts(|found| Some(&found.message))),
        ("source_file", texts(|found| found.source_file.as_deref())),
        ("line", Arc::new(Int64Array::from_iter(lines))),
    ])?)
}

fn write_batch(
    out: &mut Vec<u8>,
    format: render::Format,
    style: Style,
    batch: &RecordBatch,
) -> Result<()> {
    let mut writer = RowWriter::new(format, batch.schema(), style, out);
    writer.write(batch)?;
    Ok(writer.finish()?)
}
