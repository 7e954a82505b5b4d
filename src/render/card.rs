//! A titled block of labelled lines, each with an optional small chart.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use super::layout::wrap;
use super::palette::{BLUE, DIM, RED, YELLOW};
use super::{Style, chart, markdown_safe, terminal_safe};
use crate::value::{Object, text};

const LABEL_WIDTH: usize = 10;
/// With less room than this beside a chart, the words go under it.
const NARROWEST_DETAIL: usize = 24;

/// Its head has `title` and `subtitle`; its lines have `label`, `detail`, and maybe a `tone`, and a `chart` of `figures`.
pub struct Card<'a> {
    head: &'a Object,
    lines: &'a [Object],
}

impl<'a> Card<'a> {
    pub fn new(head: &'a Object, lines: &'a [Object]) -> Self {
        Self { head, lines }
    }

    /// All but the title.
    pub fn text(&self, style: Style) -> String {
        let paint = |text: &str, color| style.paint(color, text);
        let width = style.width.unwrap_or(usize::MAX);
        let subtitle = wrap(&terminal_safe(text(self.head, "subtitle")), width);
        let mut out = paint(&subtitle, DIM) + "\n";
        let charts = self.lines.iter().map(|line| drawing(line).width());
        let chart_width = charts.max().unwrap_or(0);
        let margin = LABEL_WIDTH + 4;
        for line in self.lines {
            let (label_color, chart_color) = match text(line, "tone") {
                "bad" => (RED, RED),
                "warn" => (YELLOW, YELLOW),
                _ => (DIM, BLUE),
            };
            let label = format!("{:LABEL_WIDTH$}", terminal_safe(text(line, "label")));
            let _ = write!(out, "  {}  ", paint(&label, label_color));
            let (chart, mut indent) = (drawing(line), margin);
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

fn drawing(line: &Object) -> String {
    let kind = line
        .get("chart")
        .and_then(|it| serde_json::from_value(it.clone()).ok());
    (kind.and_then(|kind| chart::draw(kind, line.get("figures")?))).unwrap_or_default()
}
