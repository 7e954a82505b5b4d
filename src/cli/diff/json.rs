//! A diff as one JSON document, a superset of the Python cuxray's `cuxray.diff/1`.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Args, Summary, sass};
use crate::cli::document::group_by;
use crate::cli::run::Run;
use crate::queries::Call;
use crate::render::{Object, text};

pub fn write(run: &mut Run, args: &Args, summary: &Summary) -> Result<()> {
    let mut changes = group_by("pair_id", run.objects(&Call::stock("diff/metrics")?)?);
    let mut sites = match args.fast {
        true => HashMap::new(),
        false => group_by("pair_id", run.objects(&Call::stock("diff/spill_sites")?)?),
    };
    let (mut kernels, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
    for pair in run.objects(&Call::stock("diff/listing")?)? {
        let id = &pair["pair_id"];
        match (&pair["old_id"], &pair["new_id"]) {
            (Value::Null, _) => added.push(pair["mangled"].clone()),
            (_, Value::Null) => removed.push(pair["mangled"].clone()),
            _ => kernels.push(json!({
                "name": pair["mangled"],
                "arch": pair["arch"],
                "demangled": pair["name"],
                "changes": Value::from_iter(changes.remove(id).into_iter().flatten().map(change)),
                "spill_site_changes": Value::from_iter(sites.remove(id).into_iter().flatten().map(site)),
                "path": pair["path"],
                "old_demangled": pair["old_name"],
            })),
        }
    }
    let mut document = json!({
        "schema": "cuxray.diff/1",
        "kernels": kernels,
        "regressions": summary.regressed,
        "added": added,
        "removed": removed,
        "changed": summary.changed,
        "sides": run.objects(&Call::stock("diff/sides")?)?,
        "architectures": run.objects(&Call::stock("diff/archs")?)?,
    });
    if args.sass {
        document["sass"] = sass::objects(run)?.into();
    }
    run.write_json(&document)
}

fn change(row: Object) -> Value {
    let metric = text(&row, "metric");
    let name = match metric {
        "stack" => "stack_frame",
        "smem" => "smem_static",
        "spill_stores" => "spill_store_instrs",
        "spill_loads" => "spill_load_instrs",
        "spill_bytes" => "spill_bytes_total",
        same => same,
    };
    json!({
        "metric": name,
        "old": figure(metric, &row["old"]),
        "new": figure(metric, &row["new"]),
        "delta": figure(metric, &row["delta"]),
        "regression": row["regression"],
        "note": row["note"],
    })
}

/// All metrics share a column of doubles, but only percentages are fractions.
pub fn figure(metric: &str, value: &Value) -> Value {
    match value.as_f64() {
        Some(number) if !metric.ends_with("_pct") => (number as i64).into(),
        Some(percent) => ((percent * 10.0).round() / 10.0).into(),
        None => Value::Null,
    }
}

fn site(row: Object) -> Value {
    let side = |instrs: &Value| {
        (*instrs != 0).then(|| json!({"instrs": instrs, "loop_depth": row["loop_depth"]}))
    };
    json!({"file": row["source_file"], "line": row["line"], "old": side(&row["old_instrs"]), "new": side(&row["new_instrs"])})
}
