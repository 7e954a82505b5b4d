//! An open document, and its results as diagnostics, hints, lenses and hovers on the text that the editor has now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gen_lsp_types::{
    CodeLens, Command, Diagnostic, DiagnosticSeverity, Hover, InlayHint, MarkupContent, MarkupKind,
    Position, Range,
};
use serde_json::{Value, json};
use url::Url;

use super::analysis::{KernelRow, LineRow, Results};
use super::choice::Chosen;
use super::source::LineMap;
use crate::names::{file_name, shorten, without_params};
use crate::render::{markdown_safe, terminal_safe};
use crate::units::counted;

const OUTDATED: &str = "older than the source";
const NAME_WIDTH: usize = 60;
/// It must fit on a command line.
const LONGEST_REGEX: usize = 8 << 10;
const KERNELS_IN_HOVER: usize = 20;

pub struct Document {
    pub version: i32,
    pub text: String,
    /// The start of the code and the end of each line, in UTF-16 units.
    columns: Vec<[u32; 2]>,
    results: Option<Results>,
    /// From each text that the results refer to.
    maps: Vec<(Arc<str>, LineMap)>,
}

/// A row, with the function that it is about.
struct Placed<'a, T> {
    row: &'a T,
    chosen: &'a Chosen,
    is_outdated: bool,
}

/// The rows on each line of the editor's text, in the order of their query.
type ByLine<'a, T> = BTreeMap<u32, Vec<Placed<'a, T>>>;

impl Document {
    pub fn new(version: i32, text: String) -> Self {
        let width = |text: &str| text.encode_utf16().count() as u32;
        let columns = |line: &str| [width(line) - width(line.trim_start()), width(line)];
        Self {
            version,
            columns: text.lines().map(columns).collect(),
            text,
            results: None,
            maps: Vec::new(),
        }
    }

    pub fn edit(&mut self, version: i32, text: String) {
        if let Some(results) = std::mem::replace(self, Self::new(version, text)).results {
            self.show(results);
        }
    }

    pub fn show(&mut self, results: Results) {
        self.maps.clear();
        let built = results.choice.functions.iter().map(|it| &it.text);
        for text in built.chain([&results.choice.text]) {
            if self.map_from(text).is_none() {
                (self.maps).push((text.clone(), LineMap::new(text, &self.text)));
            }
        }
        self.results = Some(results);
    }

    /// A line gets each rule once, however many kernels it is part of.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let Some(Results { choice, rows }) = &self.results else {
            return Vec::new();
        };
        let findings = self.by_line(&rows.findings, |row, chosen| {
            let own = (row.finding.line).filter(|_| is_here(&row.finding.source_file, chosen));
            let in_kernel = row
                .kernel_line
                .unwrap_or(chosen.function().first_line.into());
            own.or(chosen.is_home.then_some(in_kernel))
        });
        let mut diagnostics = Vec::new();
        for (line, mut all) in findings {
            all.sort_by_key(|it| &it.row.finding.rule);
            for alike in all.chunk_by(|a, b| a.row.finding.rule == b.row.finding.rule) {
                let (worst, finding) = (&alike[0], &alike[0].row.finding);
                let inlined =
                    (finding.place()).filter(|_| !is_here(&finding.source_file, worst.chosen));
                let about = [
                    finding.arch.clone(),
                    Some(worst.chosen.shown.clone()),
                    inlined.map(|it| format!("at {}", file_name(&it))),
                    worst_of(alike),
                    worst.is_outdated.then(|| OUTDATED.into()),
                ];
                let name = short(&finding.name);
                let message = format!("{} In {name} ({}).", finding.message(), join(about, ", "));
                let is_minor = worst.row.is_minor == Some(true);
                diagnostics.push(self.diagnostic(line, &finding.rule, is_minor, &message));
            }
        }
        for notice in &choice.notices {
            let line = (self.map_from(&choice.text)).and_then(|it| it.get(notice.line.into()));
            diagnostics.push(self.diagnostic(
                line.unwrap_or(0),
                notice.code,
                true,
                &notice.message,
            ));
        }
        diagnostics
            .extend((rows.problems.iter()).map(|it| self.diagnostic(0, "problem", true, it)));
        diagnostics
    }

    pub fn hints(&self, range: Range) -> Vec<InlayHint> {
        let hint = |(line, all): (u32, Vec<Placed<LineRow>>)| {
            let LineRow {
                spills, refills, ..
            } = *all[0].row;
            let most_live = all.iter().filter_map(|it| it.row.live_regs).max();
            let parts = [
                most_live.map(|it| format!("{it} live")),
                (spills > 0).then(|| counted(spills, "spill")),
                (refills > 0).then(|| counted(refills, "refill")),
            ];
            let label = Some(join(parts, ", ")).filter(|it| !it.is_empty())?;
            let mark = if all[0].is_outdated { " (old)" } else { "" };
            Some(InlayHint {
                position: self.range(line).end,
                label: (label + mark).into(),
                kind: None,
                text_edits: None,
                tooltip: None,
                padding_left: Some(true),
                padding_right: None,
                data: None,
            })
        };
        let is_asked = |it: &(u32, _)| (range.start.line..=range.end.line).contains(&it.0);
        (self.lines().into_iter().filter(is_asked).filter_map(hint)).collect()
    }

    pub fn lenses(&self) -> Vec<CodeLens> {
        let lens = |(line, all): (u32, Vec<Placed<KernelRow>>)| {
            let parts = [
                Some(all[0].row.summary.clone()),
                worst_of(&all),
                all[0].is_outdated.then(|| OUTDATED.into()),
            ];
            let command = Command {
                title: join(parts, " · "),
                tooltip: Some(terminal_safe(&all[0].chosen.shown).into()),
                command: "cuxray.openBuild".into(),
                arguments: Some(vec![build_of(&all)]),
            };
            CodeLens::new(self.range(line), Some(command), None)
        };
        self.kernels().into_iter().map(lens).collect()
    }

    pub fn hover(&self, line: u32) -> Option<Hover> {
        let mut parts = Vec::new();
        parts.extend(self.kernels().get(&line).map(|it| list_of_kernels(it)));
        parts.extend(self.lines().get(&line).map(|it| listing(it)));
        let (kind, value) = (MarkupKind::Markdown, parts.join("\n\n"));
        (!parts.is_empty()).then(|| Hover::new(MarkupContent { kind, value }.into(), None))
    }

    fn kernels(&self) -> ByLine<'_, KernelRow> {
        let rows = (self.results.as_ref()).map_or(&[][..], |it| &it.rows.kernels);
        self.by_line(rows, |_, chosen| {
            (chosen.is_home).then(|| chosen.function().first_line.into())
        })
    }

    fn lines(&self) -> ByLine<'_, LineRow> {
        let rows = (self.results.as_ref()).map_or(&[][..], |it| &it.rows.lines);
        self.by_line(rows, |row, chosen| {
            let is_in_kernel = row.source_file.is_none() && chosen.is_home;
            (is_in_kernel || is_here(&row.source_file, chosen)).then_some(row.line)
        })
    }

    /// `line_of` gives the line that the build recorded. Rows whose line is gone are left out.
    fn by_line<'a, T>(
        &'a self,
        rows: &'a [(usize, T)],
        line_of: impl Fn(&T, &Chosen) -> Option<i64>,
    ) -> ByLine<'a, T> {
        let place = |(index, row): &'a (usize, T)| {
            let chosen = &self.results.as_ref()?.choice.functions[*index];
            let (line, map) = (line_of(row, chosen)?, self.map_from(&chosen.text)?);
            // What lies above a kernel need not have moved with it.
            (chosen.shift == 0 || line >= chosen.function().first_line.into()).then_some(())?;
            let placed = Placed {
                row,
                chosen,
                is_outdated: chosen.is_outdated || !map.is_unchanged,
            };
            Some((map.get(line + chosen.shift)?, placed))
        };
        let mut lines = ByLine::new();
        for (line, placed) in rows.iter().filter_map(place) {
            lines.entry(line).or_default().push(placed);
        }
        lines
    }

    fn map_from(&self, text: &Arc<str>) -> Option<&LineMap> {
        let found = self.maps.iter().find(|it| Arc::ptr_eq(&it.0, text));
        found.map(|it| &it.1)
    }

    fn range(&self, line: u32) -> Range {
        let columns = self.columns.get(line as usize).copied();
        let [start, end] =
            (columns.unwrap_or_default()).map(|character| Position { line, character });
        Range { start, end }
    }

    fn diagnostic(&self, line: u32, code: &str, is_minor: bool, message: &str) -> Diagnostic {
        Diagnostic {
            range: self.range(line),
            severity: Some(match is_minor {
                true => DiagnosticSeverity::Information,
                false => DiagnosticSeverity::Warning,
            }),
            code: Some(code.into()),
            code_description: None,
            source: Some("cuxray".into()),
            message: terminal_safe(message).into(),
            tags: None,
            related_information: None,
            data: None,
        }
    }
}

fn short(name: &str) -> String {
    shorten(&without_params(name), NAME_WIDTH)
}

fn is_here(file: &Option<String>, chosen: &Chosen) -> bool {
    (chosen.spellings.iter()).any(|it| Some(&**it) == file.as_deref())
}

fn worst_of<T>(all: &[Placed<T>]) -> Option<String> {
    let functions = BTreeSet::from_iter(all.iter().map(|it| std::ptr::from_ref(it.chosen)));
    (functions.len() > 1).then(|| format!("worst of {}", functions.len()))
}

fn join<const N: usize>(parts: [Option<String>; N], between: &str) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join(between)
}

/// For the extension's report: the worst kernel, its build, and a regex for its kin there.
fn build_of(all: &[Placed<KernelRow>]) -> Value {
    let Placed { row, chosen, .. } = all[0];
    let beside = (all[1..].iter()).filter(|it| Arc::ptr_eq(&it.chosen.output, &chosen.output));
    let mut symbols = regex::escape(&row.mangled);
    for other in beside {
        if symbols.len() < LONGEST_REGEX {
            symbols = format!("{symbols}|{}", regex::escape(&other.row.mangled));
        }
    }
    json!({
        "uri": Url::from_file_path(&chosen.output.path).ok(),
        "kernels": format!("^(?:{symbols})$"),
        "name": row.mangled,
        "arch": chosen.function().target.to_string(),
    })
}

fn list_of_kernels(all: &[Placed<KernelRow>]) -> String {
    let item = |it: &Placed<KernelRow>| {
        let name = markdown_safe(&short(&it.row.name));
        let parts = [
            Some(it.row.summary.clone()),
            Some(markdown_safe(&it.chosen.shown)),
            it.is_outdated.then(|| OUTDATED.into()),
        ];
        format!("- {name}: {}", join(parts, " · "))
    };
    let more = all.len().saturating_sub(KERNELS_IN_HOVER);
    let more = (more > 0).then(|| format!("- and {more} more"));
    Vec::from_iter(all.iter().take(KERNELS_IN_HOVER).map(item).chain(more)).join("\n")
}

fn listing(all: &[Placed<LineRow>]) -> String {
    let Placed { row, chosen, .. } = all[0];
    let count = counted(row.instrs, "instruction");
    let heading = [
        Some(markdown_safe(&short(&row.name))),
        Some(row.arch.clone()),
        Some(markdown_safe(&chosen.shown)),
        Some(match row.listing.len() {
            shown if shown < row.instrs => format!("{shown} of {count}"),
            _ => count,
        }),
        worst_of(all),
        all[0].is_outdated.then(|| OUTDATED.into()),
    ];
    // Each line starts with its address, so none can end the block.
    let code = Vec::from_iter(row.listing.iter().map(|it| terminal_safe(it))).join("\n");
    format!("In {}\n\n```cpp\n{code}\n```", join(heading, " · "))
}
