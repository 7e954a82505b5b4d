//! `cuxray compare`: the main figures of matched kernels, side by side.

use anyhow::Result;
use serde_json::json;

use super::json::figure;
use super::{Sides, pair_kernels};
use crate::cli::Outcome;
use crate::cli::args::Format;
use crate::cli::document::group_by;
use crate::cli::phrases::nothing_matches;
use crate::cli::run::Run;
use crate::cli::verdict::Doubts;
use crate::queries::Call;
use crate::render::{Object, text};

pub fn run(sides: Sides) -> Result<Outcome> {
    let mut run = sides.open()?;
    pair_kernels(&mut run)?;
    run.materialize("diff_figures", &Call::stock("diff/figures")?)?;
    let count = match run.format {
        Format::Json => write_json(&mut run)?,
        Format::Table | Format::Markdown => run.stream(&Call::stock("diff/side_by_side")?)?,
        _ => run.stream(&Call::stock("diff/figure_rows")?)?,
    };
    if run.shows_sql {
        return run.finish();
    }
    let mut doubts = Doubts::new(sides.allowances);
    if count == 0 {
        doubts.empty(format!("{} on both sides", nothing_matches(&run)));
    }
    doubts.unreadable(&run);
    doubts.finish(run, false)
}

/// The Python cuxray's `cuxray.compare/1`. Returns the number of pairs.
fn write_json(run: &mut Run) -> Result<usize> {
    let rows = run.objects(&Call::stock("diff/figure_rows")?)?;
    let costs = match run.has_tables(&["accesses", "instructions"], "the figures of loops") {
        true => run.objects(&Call::stock("diff/json_costs")?)?,
        false => Vec::new(),
    };
    let mut costs = group_by("pair_id", costs);
    let pair = |rows: &[Object]| {
        let first = &rows[0];
        let mut costs = group_by("side", costs.remove(&first["pair_id"]).unwrap_or_default());
        let mut side = |side: &str| {
            let entry = |row: &Object| {
                let name = match text(row, "metric") {
                    "uncoalesced" => "uncoalesced_global",
                    same => same,
                };
                (name.to_owned(), figure(name, &row[side]))
            };
            let limiter = ("limiter".into(), first[&format!("{side}_limiter")].clone());
            let costs = costs.remove(&side.into()).into_iter().flatten().flatten();
            Object::from_iter(rows.iter().map(entry).chain([limiter]).chain(costs))
        };
        json!({
            "kernel": first["mangled"], "demangled": first["name"], "arch": first["arch"],
            "old": side("old"), "new": side("new"),
        })
    };
    let pairs: Vec<_> = rows
        .chunk_by(|a, b| a["pair_id"] == b["pair_id"])
        .map(pair)
        .collect();
    run.write_json(&json!({"schema": "cuxray.compare/1", "pairs": pairs}))?;
    Ok(pairs.len())
}
