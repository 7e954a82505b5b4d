//! JSON documents as cuxray 0.6 laid them out.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::run::Run;
use crate::queries::Call;
use crate::render::Object;

/// The JSON Schemas of the commands' documents, by name.
pub const SCHEMAS: &str = include_str!("documents.schema.json");

/// The document of `ls` and `report`: kernels within units.
///
/// Each of `parts` gives a `function_id` and columns that replace that kernel's fields of their names.
pub fn write(run: &mut Run, inputs: &[PathBuf], parts: &[Call]) -> Result<()> {
    let artifact = Call::stock("ls/json_artifact")?.with("path", inputs[0].display());
    let artifact = run.objects(&artifact)?.pop();
    let mut kernels = run.objects(&Call::stock("ls/json_kernels")?)?;
    for part in parts {
        let mut fields = group_by("function_id", run.objects(part)?);
        for kernel in &mut kernels {
            let found = fields.remove(&kernel["function_id"]);
            for (name, value) in found.into_iter().flatten().flatten() {
                kernel.entry(name).and_modify(|field| *field = value);
            }
        }
    }
    let mut kernels = group_by("image_id", kernels);
    let mut units = run.objects(&Call::stock("ls/json_units")?)?;
    for unit in &mut units {
        let own = kernels.remove(&unit["image_id"]).unwrap_or_default();
        unit.insert("kernels".into(), own.into());
    }
    let mut document = json!({
        "schema": "cuxray.schema/1",
        "cuxray_version": env!("CARGO_PKG_VERSION"),
        "artifact": artifact,
        "toolchain": {"origin": "none"},
    });
    // Not in `json!`, which would copy them.
    document["units"] = units.into();
    run.write_json(&document)
}

/// A document whose `results` are the rows of a stock query.
pub fn write_results(run: &mut Run, schema: &str, query: &str) -> Result<()> {
    let results = run.objects(&Call::stock(query)?)?;
    run.write_json(&json!({"schema": schema, "results": results}))
}

/// The rows for each value of a column, in their order and without that column.
pub fn group_by(column: &str, rows: Vec<Object>) -> HashMap<Value, Vec<Object>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for mut row in rows {
        let key = row.shift_remove(column).unwrap_or_default();
        groups.entry(key).or_default().push(row);
    }
    groups
}
