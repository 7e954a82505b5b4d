//! The documents of `occupancy`, `tune` and `tune-regs`.

use serde_json::{Value, json};

use crate::answer::Answer;
use crate::value::{Object, text};

/// One object for one GPU, and a list of them for several.
pub fn occupancy(answer: &Answer) -> Value {
    let mut documents = answer.objects("launches");
    for document in &mut documents {
        for section in answer.sections.iter().filter(|it| it.name != "launches") {
            let own =
                (section.objects().into_iter()).filter(|row| row["device"] == document["device"]);
            let item = |mut row: Object| {
                row.shift_remove("device");
                row.shift_remove("note").unwrap_or(row.into())
            };
            let list = own.map(item).collect();
            document.insert(section.name.clone(), list);
        }
        document.extend(answer.facts.clone());
        if let Some(limits) = document["limits"].as_object_mut() {
            limits.retain(|_, blocks| !blocks.is_null());
        }
    }
    <[_; 1]>::try_from(documents).map_or_else(Value::from, |[single]| single.into())
}

/// A variant stands where its fastest kernel does.
pub fn variants(answer: &Answer) -> Value {
    let (rows, mut variants) = (answer.objects("rows"), Object::new());
    for row in &rows {
        let config = &answer.fact("configs")[text(row, "defines")];
        let new = || json!({"config": config, "arch": row["arch"], "path": row["path"]});
        let variant = variants
            .entry(row["image_id"].to_string())
            .or_insert_with(new);
        if row["name"].is_null() {
            variant["error"] = row["error"].clone();
            continue;
        }
        let same = "regs smem spill_bytes bank_ways uncoalesced blocks_per_sm occupancy_pct rank time_us bound device unknown_reason";
        let renamed = [
            ("kernel", "mangled"),
            ("demangled", "name"),
            ("hot_spills", "loop_spill_instrs"),
            ("launch_error", "error"),
        ];
        let kernel = renamed
            .into_iter()
            .chain(same.split(' ').map(|it| (it, it)));
        let mut kernels = variant["kernels"].as_array().cloned().unwrap_or_default();
        kernels.push(
            kernel
                .map(|(key, column)| (key, row[column].clone()))
                .collect(),
        );
        (variant["kernels"], variant["pareto"]) = (kernels.into(), row["pareto"].clone());
    }
    json!({
        "schema": "cuxray.tunematrix/1",
        "arch": rows.first().map(|first| &first["arch"]),
        "source": answer.fact("source"),
        "failed": variants.values().filter(|it| it.get("error").is_some()).count(),
        "variants": Value::from_iter(variants.into_values()),
    })
}

pub fn trials(answer: &Answer) -> Value {
    let row = |trial: &Object| {
        let shared = ["path", "arch", "name", "mangled", "threads"];
        let own = (trial.clone().into_iter()).filter(|(key, _)| !shared.contains(&key.as_str()));
        Value::from_iter(
            [("kernel".to_owned(), trial["mangled"].clone())]
                .into_iter()
                .chain(own),
        )
    };
    let kernel = |trials: &[Object]| {
        let first = &trials[0];
        json!({
            "kernel": first["mangled"], "demangled": first["name"], "arch": first["arch"], "threads": first["threads"],
            "rows": Value::from_iter(trials.iter().map(row)),
        })
    };
    let trials = answer.objects("rows");
    let kernels =
        trials.chunk_by(|a, b| (&a["mangled"], &a["arch"]) == (&b["mangled"], &b["arch"]));
    json!({
        "schema": "cuxray.tune/1",
        "arch": trials.first().map(|first| &first["arch"]),
        "threads": answer.fact("threads"),
        "kernels": Value::from_iter(kernels.map(kernel)),
    })
}
