//! Aligned tables for people. Rows are held back a page at a time, to measure the columns.

use std::io;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use unicode_width::UnicodeWidthStr;

use super::layout::{self, GAP, Grid, PageColumn};
use super::palette::{BOLD, DIM, PLAIN};
use super::{Encoder, Output, Style};
use crate::value::Column;

/// Each page has its own header and widths, which bounds memory and the wait for the first row.
const PAGE_ROWS: usize = 5_000;

pub(super) struct Table {
    columns: Vec<PageColumn>,
    style: Style,
    rows_held: usize,
    rows_written: usize,
}

impl Table {
    pub fn new(schema: &Schema, style: Style) -> Self {
        // Only the plans of `explain` keep their lines. In any other text a break is spelt out.
        let is_plan = schema
            .fields()
            .iter()
            .map(|f| f.name())
            .eq(["plan_type", "plan"]);
        Self {
            columns: schema
                .fields()
                .iter()
                .map(|f| PageColumn::new(f, is_plan))
                .collect(),
            style,
            rows_held: 0,
            rows_written: 0,
        }
    }

    fn write_page(&mut self, out: &mut String) {
        if self.rows_written > 0 {
            out.push('\n');
        }
        let (mut notes, count) = (Vec::new(), self.columns.len());
        for (nth, column) in self.columns.iter_mut().enumerate() {
            if !self.style.full_names {
                notes.extend(column.drop_archives().into_iter().map(|note| (nth, note)));
            }
            // The last column pushes no other aside.
            if !self.style.full_names && self.style.width.is_none() && nth + 1 < count {
                column.shorten_huge_names();
            }
            column.close_page();
        }
        match layout::grid(&self.columns, self.style.width) {
            Some(grid) => self.write_grid(&grid, out),
            None => self.write_records(out),
        }
        let are_of_one = notes.iter().all(|it| it.0 == notes[0].0);
        for (nth, mut note) in notes {
            if !are_of_one {
                note = format!("{}: {note}", self.columns[nth].header());
            }
            self.push_painted(
                &layout::wrap(&note, self.style.width.unwrap_or(usize::MAX)),
                DIM,
                out,
            );
            out.push('\n');
        }
        self.columns.iter_mut().for_each(PageColumn::clear);
        self.rows_written += std::mem::take(&mut self.rows_held);
    }

    fn write_grid(&self, grid: &Grid, out: &mut String) {
        let widths = &grid.widths;
        let sized = || self.columns.iter().zip(widths);
        let may_shorten = self.style.width.is_some();
        let headers: Vec<_> = sized()
            .map(|(c, &width)| c.header_in(width, may_shorten))
            .collect();
        let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
        self.write_line(headers.iter().map(|text| (text.as_str(), BOLD)), grid, out);
        self.write_line(rules.iter().map(|text| (text.as_str(), DIM)), grid, out);
        let cells: Vec<_> = sized()
            .map(|(column, &width)| column.fitted(may_shorten.then_some(width)))
            .collect();
        for row in 0..self.rows_held {
            let mut lines: Vec<_> = cells.iter().map(|column| lines_of(&column[row])).collect();
            let height = lines.iter().map(|(lines, _)| lines.clone().count()).max();
            for _ in 0..height.unwrap_or(1) {
                let line = lines
                    .iter_mut()
                    .map(|(l, paint)| (l.next().unwrap_or(""), *paint));
                self.write_line(line, grid, out);
            }
        }
    }

    fn write_line<'a>(
        &self,
        cells: impl Iterator<Item = (&'a str, anstyle::Style)>,
        grid: &Grid,
        out: &mut String,
    ) {
        // Spaces are owed until text follows them, so that no line ends in any.
        let mut owed = 0;
        for (((text, paint), column), width) in cells.zip(&self.columns).zip(&grid.widths) {
            let padding = width.saturating_sub(text.width());
            let before = if column.aligns_right() { padding } else { 0 };
            owed += before;
            if !text.is_empty() {
                out.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                self.push_painted(text, paint, out);
            }
            owed += padding - before + grid.gap;
        }
        out.push('\n');
    }

    /// One block per row and one line per column, for results too wide for a grid.
    fn write_records(&self, out: &mut String) {
        let width = self.style.width.unwrap_or(usize::MAX);
        let longest = self.columns.iter().map(|c| c.header().width()).max();
        let label_width = longest.unwrap_or(0).min(width / 2);
        let room = width.saturating_sub(label_width + GAP).max(1);
        let cells: Vec<_> = self.columns.iter().map(|c| c.fitted(Some(room))).collect();
        for row in 0..self.rows_held {
            let title = format!("── row {} ──", self.rows_written + row + 1);
            self.push_painted(&title, DIM, out);
            out.push('\n');
            for (column, cells) in self.columns.iter().zip(&cells) {
                let mut label = column.header_in(label_width, true);
                let (lines, paint) = lines_of(&cells[row]);
                for line in lines {
                    self.push_painted(&label, BOLD, out);
                    let padding = label_width.saturating_sub(label.width()) + GAP;
                    out.extend(std::iter::repeat_n(' ', padding));
                    self.push_painted(line, paint, out);
                    out.push('\n');
                    label.clear();
                }
            }
        }
    }

    fn push_painted(&self, text: &str, paint: anstyle::Style, out: &mut String) {
        if self.style.color {
            out.push_str(&self.style.paint(paint, text));
        } else {
            out.push_str(text);
        }
    }
}

/// A cell's lines, and their colour.
fn lines_of(cell: &Option<String>) -> (std::str::Split<'_, char>, anstyle::Style) {
    match cell {
        Some(text) => (text.split('\n'), PLAIN),
        None => (layout::NULL.split('\n'), DIM),
    }
}

impl Encoder for Table {
    fn rows(&mut self, batch: &RecordBatch, out: &mut Output) -> io::Result<()> {
        let sources = Column::all(batch);
        for row in 0..batch.num_rows() {
            for (column, source) in self.columns.iter_mut().zip(&sources) {
                column.push(source.cell(row));
            }
            self.rows_held += 1;
            if self.rows_held == PAGE_ROWS {
                self.write_page(&mut out.text);
                out.row_done()?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> io::Result<()> {
        if self.rows_held > 0 {
            self.write_page(&mut out.text);
        } else if self.rows_written == 0 && !self.columns.is_empty() {
            // Without rows, the whole header says more than one that fits.
            self.style.width = None;
            self.write_page(&mut out.text);
        }
        Ok(())
    }
}
