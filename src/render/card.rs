//! A titled block of labelled lines, each with an optional small chart.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use super::layout::wrap;
use super::{Object, Style, markdown_safe, terminal_safe, text};
use crate::names::shorten;

const LABEL_WIDTH: usize = 10;
/// With less room than this beside a chart, the words go under it.
const NARROWEST_DETAIL: usize = 24;

/// Its head has `title` and `subtitle`; its lines have `label`, `detail`, and maybe `chart` and `tone`.
pub struct Card<'a> {
    head: &'a Object,
    lines: &'a [Object],
}

impl<'a> Card<'a> {
    pub fn new(head: &'a Object, lines: &'a [Object]) -> Self {
        Self { head, lines }
    }

    pub fn title(&self, style: Style) -> String {
        shorten(text(self.head, "title"), style.width.unwrap_or(usize::MAX))
    }

    /// All but the title.
    pub fn text(&self, style: Style) -> String {
        let paint = |text: &str, code: &str| match style.color && !text.is_empty() {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.to_owned(),
        };
        let width = style.width.unwrap_or(usize::MAX);
        let subtitle = wrap(&terminal_safe(text(self.head, "subtitle")), width);
        let mut out = paint(&subtitle, "2") + "\n";
        let charts = self.lines.iter().map(|line| text(line, "chart").width());
        let chart_width = charts.max().unwrap_or(0);
        let margin = LABEL_WIDTH + 4;
        for line in self.lines {
            let (label_color, chart_color) = match text(line, "tone") {
                "bad" => ("31", "31"),
                "warn" => ("33", "33"),
                _ => ("2", "34"),
            };
            let label = format!("{:LABEL_WIDTH$}", terminal_safe(text(line, "label")));
            let _ = write!(out, "  {}  ", paint(&label, label_color));
            let (chart, mut indent) = (terminal_safe(text(line, "chart")), margin);
            if !chart.is_empty() && width >= margin + chart_width + 2 + NARROWEST_DETAIL {
                out += &paint(&format!("{chart:chart_width$}  "), chart_color);
                indent += chart_width + 2;
            } else if !chart.is_empty() {
                let _ = write!(
                    out,
                    "{}\n{:margin$}",
                    paint(chart.trim_end(), chart_color),
                    ""
                );
            }
            let room = width.saturating_sub(indent).max(NARROWEST_DETAIL);
            let detail = wrap(&terminal_safe(text(line, "detail")), room);
            let _ = writeln!(
                out,
                "{}",
                detail.replace('\n', &format!("\n{:indent$}", ""))
            );
        }
        out
    }

    /// All but the title. Charts need a fixed pitch, so they are left out.
    pub fn markdown(&self) -> String {
        let mut out = markdown_safe(text(self.head, "subtitle")) + "\n\n";
        for line in self.lines {
            let detail = markdown_safe(text(line, "detail"));
            let _ = match text(line, "label") {
                "" => writeln!(out, "  - {detail}"),
                label => writeln!(out, "- **{}**: {detail}", markdown_safe(label)),
            };
        }
        out
    }
}
