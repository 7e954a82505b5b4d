//! `cuxray diff --sass`.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};

use super::report::line;
use crate::cli::args::Format;
use crate::cli::phrases::short;
use crate::cli::run::Run;
use crate::engine::Rows;
use crate::queries::Call;
use crate::render::{Alignment, Listed, Mark, Object, Step, row_objects, terminal_safe, text};

/// The two listings of a kernel whose code changed.
struct Kernel {
    rank: i64,
    name: String,
    arch: String,
    old: Vec<Listed>,
    new: Vec<Listed>,
}

fn kernels(run: &mut Run, top: i64) -> Result<Vec<Kernel>> {
    let (mut kernels, mut rank) = (Vec::new(), None);
    let rows = run.fetch(&Call::stock("diff/instructions")?.with("top", top))?;
    for row in rows.batches.iter().flat_map(row_objects) {
        if rank.replace(row["rank"].clone()).as_ref() != Some(&row["rank"]) {
            let (name, arch) = (text(&row, "name").into(), text(&row, "arch").into());
            kernels.push(Kernel {
                rank: row["rank"].as_i64().unwrap_or_default(),
                name,
                arch,
                old: Vec::new(),
                new: Vec::new(),
            });
        }
        if let Some(Kernel { old, new, .. }) = kernels.last_mut() {
            (if row["side"] == "old" { old } else { new }).push(Listed {
                pc: row["pc"].as_i64().unwrap_or_default(),
                text: row["text"].as_str().unwrap_or("(unknown)").into(),
                target_pc: row["target_pc"].as_i64(),
            });
        }
    }
    Ok(kernels)
}

/// A unified diff of each kernel.
pub fn write(run: &mut Run, top: i64) -> Result<()> {
    for kernel in kernels(run, top)? {
        run.heading(&format!("{} ({})", short(&kernel.name), kernel.arch))?;
        let alignment = Alignment::new(&kernel.old, &kernel.new);
        let hunks = alignment.hunks();
        if hunks.is_empty() {
            line(
                run,
                "The instructions read the same; what changed is their scheduling, or data or a callee that they refer to.",
            )?;
            continue;
        }
        let fence = run.format == Format::Markdown;
        if fence {
            writeln!(run, "```diff")?;
        }
        for hunk in hunks {
            writeln!(run, "@@")?;
            for step in hunk {
                let pc = |side: Option<&Listed>| {
                    side.map_or(String::new(), |listed| format!("{:04x}", listed.pc))
                };
                let text = step.new.or(step.old).map_or("", |listed| &listed.text);
                let (color, reset) = match step.mark {
                    Mark::Removed if run.style.color && !fence => ("\x1b[31m", "\x1b[0m"),
                    Mark::Added if run.style.color && !fence => ("\x1b[32m", "\x1b[0m"),
                    _ => ("", ""),
                };
                let (sign, text) = (step.mark.sign(), terminal_safe(text));
                writeln!(
                    run,
                    "{color}{sign} {:>5} {:>5}  {text}{reset}",
                    pc(step.old),
                    pc(step.new)
                )?;
            }
        }
        if fence {
            writeln!(run, "```")?;
        }
    }
    Ok(())
}

pub fn write_rows(run: &mut Run) -> Result<()> {
    let batch = batch(run)?;
    run.write_rows(Rows {
        schema: batch.schema(),
        batches: vec![batch],
    })
}

pub fn objects(run: &mut Run) -> Result<Vec<Object>> {
    Ok(row_objects(&batch(run)?))
}

/// One row for each instruction that differs.
fn batch(run: &mut Run) -> Result<RecordBatch> {
    let kernels = kernels(run, i64::MAX)?;
    let mut rows = Vec::new();
    for kernel in &kernels {
        let steps = Alignment::new(&kernel.old, &kernel.new).steps.into_iter();
        rows.extend(
            steps
                .filter(|step| step.mark != Mark::Same)
                .map(|step| (kernel, step)),
        );
    }
    Ok(RecordBatch::try_from_iter(columns(&rows))?)
}

/// One row for each instruction that differs or lies near one that does.
pub fn hunks(run: &mut Run, top: i64) -> Result<RecordBatch> {
    let kernels = kernels(run, top)?;
    let (mut rows, mut hunks) = (Vec::new(), Vec::new());
    for kernel in &kernels {
        let alignment = Alignment::new(&kernel.old, &kernel.new);
        for (number, hunk) in (0..).zip(alignment.hunks()) {
            rows.extend(hunk.iter().map(|&step| (kernel, step)));
            hunks.resize(rows.len(), number);
        }
    }
    let ranks = rows.iter().map(|(kernel, _)| kernel.rank).collect();
    let places = [("rank", ranks), ("hunk", hunks)]
        .map(|(name, cells): (_, Vec<i64>)| (name, Arc::new(Int64Array::from(cells)) as ArrayRef));
    Ok(RecordBatch::try_from_iter(
        columns(&rows).into_iter().chain(places),
    )?)
}

fn columns(rows: &[(&Kernel, Step)]) -> [(&'static str, ArrayRef); 7] {
    let texts = |cells: Vec<Option<&str>>| Arc::new(StringViewArray::from(cells)) as ArrayRef;
    let numbers = |cells: Vec<Option<i64>>| Arc::new(Int64Array::from(cells)) as ArrayRef;
    let rows = || rows.iter();
    [
        (
            "name",
            texts(rows().map(|(kernel, _)| Some(&*kernel.name)).collect()),
        ),
        (
            "arch",
            texts(rows().map(|(kernel, _)| Some(&*kernel.arch)).collect()),
        ),
        (
            "change",
            texts(rows().map(|(_, step)| Some(step.mark.name())).collect()),
        ),
        (
            "old_pc",
            numbers(rows().map(|(_, step)| Some(step.old?.pc)).collect()),
        ),
        (
            "new_pc",
            numbers(rows().map(|(_, step)| Some(step.new?.pc)).collect()),
        ),
        (
            "old_text",
            texts(rows().map(|(_, step)| Some(&*step.old?.text)).collect()),
        ),
        (
            "new_text",
            texts(rows().map(|(_, step)| Some(&*step.new?.text)).collect()),
        ),
    ]
}
