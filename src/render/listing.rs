//! Instructions as a listing: a heading for each function, then its code with loops drawn beside it.

mod brackets;
mod row;
mod source;

use std::collections::HashSet;
use std::io::{self, Write};

use arrow::array::RecordBatch;

use super::palette::{DIM, GREEN, HEADING, PLAIN, RED, YELLOW};
use super::{Style, terminal_safe};
use crate::units::counted;
use brackets::Brackets;
use row::{Columns, Function, Row};
pub use source::{Sources, is_source};

/// Longer instructions push their own remarks to the right, and not everyone's.
const WIDEST_TEXT: usize = 56;
/// From this share of the samples on, their reason is given.
const NOTABLE_STALL_PCT: f64 = 1.0;

const PEAK: anstyle::Style = YELLOW.bold();
const SPILL: anstyle::Style = RED.bold();

/// Takes the rows of each function together and in address order, and holds one function at a time.
pub struct Listing {
    style: Style,
    /// With them, source text stands above the instructions; without, locations stand beside them.
    sources: Option<Sources>,
    open: Option<(Function, Vec<Row>)>,
    written: usize,
}

impl Listing {
    pub fn new(style: Style, sources: Option<Sources>) -> Self {
        Self {
            style,
            sources,
            open: None,
            written: 0,
        }
    }

    pub fn write(&mut self, batch: &RecordBatch, out: &mut dyn Write) -> io::Result<()> {
        let columns = Columns::of(batch)?;
        for index in 0..batch.num_rows() {
            let id = columns.function_id(index);
            if self.open.as_ref().is_some_and(|(open, _)| open.id != id) {
                self.write_open(out)?;
            }
            let (_, rows) =
                (self.open).get_or_insert_with(|| (columns.function(index), Vec::new()));
            rows.push(columns.row(index));
        }
        Ok(())
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        self.write_open(out)
    }

    fn write_open(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let Some((function, rows)) = self.open.take() else {
            return Ok(());
        };
        let mut text = Vec::new();
        if self.written > 0 {
            writeln!(text)?;
        }
        self.written += 1;
        writeln!(text, "{}", self.paint(HEADING, &function.name))?;
        writeln!(text, "{}\n", terminal_safe(&summary(&function, &rows)))?;
        self.write_code(&rows, &mut text)?;
        out.write_all(&text)
    }

    fn write_code(&mut self, rows: &[Row], out: &mut Vec<u8>) -> io::Result<()> {
        let brackets = Brackets::new(rows);
        let targets: HashSet<_> = rows.iter().filter_map(|row| row.target_pc).collect();
        let peak = rows.iter().filter_map(|row| row.live_regs).max();
        let digits = (rows.last()).map_or(4, |last| format!("{:04x}", last.pc).len());
        let lengths = rows.iter().map(|row| row.text.chars().count());
        let width = lengths.max().unwrap_or(0).min(WIDEST_TEXT);
        let is_measured = rows.iter().any(|row| row.runs.or(row.stall_pct).is_some());
        let measures = if is_measured { "    runs  stalls" } else { "" };
        let heading = format!("{:>digits$}  live{measures}", "pc");
        writeln!(out, "{}", self.paint(DIM, &heading))?;
        for (index, row) in rows.iter().enumerate() {
            let previous = rows[..index].last();
            if let Some(name) = &row.subroutine
                && previous.is_none_or(|it| it.subroutine != row.subroutine)
            {
                writeln!(out, "\n{}", self.paint(HEADING, &format!("{name}:")))?;
            }
            let mut location = row.location().filter(|_| {
                previous.is_none_or(|it| it.source != row.source || it.subroutine != row.subroutine)
            });
            if let (Some(sources), Some(source)) = (&mut self.sources, &row.source)
                && let Some(location) = location.take()
            {
                let text = sources.line(&source.file, source.line).unwrap_or_default();
                let stalls = stalls_of_line(rows, row).map(|it| format!("  ({it:.1}% of stalls)"));
                let comment = format!(
                    "// {location}  {}{}",
                    text.trim(),
                    stalls.unwrap_or_default()
                );
                let (indent, bars) = (digits + 7 + measures.len(), brackets.above(index));
                writeln!(
                    out,
                    "{:indent$}{bars}{}",
                    "",
                    self.paint(GREEN, comment.trim_end())
                )?;
            }
            let live = row.live_regs.map(|it| it.to_string()).unwrap_or_default();
            let is_peak = peak.is_some() && row.live_regs == peak;
            let live = format!("{live:>4}{}", if is_peak { '*' } else { ' ' });
            let mut line = format!(
                "{:0digits$x}{}{}{} {}{}",
                row.pc,
                if targets.contains(&row.pc) { ':' } else { ' ' },
                self.paint(if is_peak { PEAK } else { PLAIN }, &live),
                if is_measured {
                    measured(row)
                } else {
                    String::new()
                },
                brackets.beside(index),
                self.paint(if row.spill.is_some() { SPILL } else { PLAIN }, &row.text),
            );
            let reason =
                (row.stall_reason.as_deref()).filter(|_| row.stall_pct >= Some(NOTABLE_STALL_PCT));
            if row.spill.or(reason).is_some() || location.is_some() {
                line += &" ".repeat(width.saturating_sub(row.text.chars().count()) + 2);
                let remarks = [
                    (SPILL, row.spill),
                    (YELLOW, reason),
                    (DIM, location.as_deref()),
                ];
                let remarks = remarks.map(|(color, text)| Some(self.paint(color, text?)));
                line += &remarks.into_iter().flatten().collect::<Vec<_>>().join("  ");
            }
            writeln!(out, "{line}")?;
        }
        Ok(())
    }

    fn paint(&self, color: anstyle::Style, text: &str) -> String {
        self.style.paint(color, &terminal_safe(text))
    }
}

fn measured(row: &Row) -> String {
    let runs = row
        .runs
        .map(|it| format!("{}", (it * 100.0).round() / 100.0));
    let stalls = row
        .stall_pct
        .filter(|&it| it > 0.0)
        .map(|it| format!("{it:.1}%"));
    format!(
        "{:>7} {:>7} ",
        runs.unwrap_or_default(),
        stalls.unwrap_or_default()
    )
}

/// The share of all instructions of this one's source line, if it is notable.
fn stalls_of_line(rows: &[Row], row: &Row) -> Option<f64> {
    row.stall_pct?;
    let alike = rows.iter().filter(|it| it.source == row.source);
    Some(alike.filter_map(|it| it.stall_pct).sum()).filter(|&it| it >= NOTABLE_STALL_PCT)
}

fn summary(function: &Function, rows: &[Row]) -> String {
    let peak = rows.iter().filter_map(|row| row.live_regs).max();
    let spills = rows.iter().filter(|row| row.spill.is_some()).count();
    let facts = [
        Some(counted(rows.len(), "instruction")),
        function.regs.map(|regs| format!("{regs} registers")),
        peak.map(|peak| format!("at most {peak} live (*)")),
        (spills > 0).then(|| counted(spills, "spill instruction")),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let arch = function.arch.as_ref().map(|arch| format!("{arch} in "));
    let (arch, path) = (arch.unwrap_or_default(), &function.path);
    format!("{arch}{path}: {}", facts.join(", "))
}
