//! The JSON documents of the tools that this one replaces: the Python cuxray's, and cubloaty's.

mod advise;
mod diff;
mod kernels;
mod launches;

use anyhow::Result;
use serde_json::{Value, json};

use super::gate::violations;
use crate::answer::Answer;
use crate::value::{Object, text};

/// The JSON Schemas of the commands' documents, by name.
pub const SCHEMAS: &str = include_str!("schema.json");

/// `None` for a command whose JSON is its flat rows.
pub fn of(answer: &Answer) -> Result<Option<Value>> {
    let results = |schema| json!({"schema": schema, "results": answer.objects("results")});
    let has = |section| answer.section(section).is_some();
    Ok(Some(match answer.command {
        "ls" | "report" => kernels::document(answer),
        "advise" => advise::document(answer, "cuxray.advise/1", "results")?,
        "survey" => advise::document(answer, "cuxray.survey/1", "ranked")?,
        "diff" if has("listing") => diff::document(answer),
        "compare" => diff::comparison(answer),
        "gate" => gate(answer),
        "size" => size(answer),
        "triton" => triton(answer),
        "sched" => results("cuxray.sched/1"),
        "solve" => results("cuxray.solve/1"),
        "why" => results("cuxray.why/1"),
        "occupancy" => launches::occupancy(answer),
        "tune" => launches::variants(answer),
        "tune-regs" => launches::trials(answer),
        "roofline" if has("launch") => {
            let schema = ("schema".to_owned(), "cuxray.roofline/1".into());
            Value::from_iter([schema].into_iter().chain(answer.object("launch")))
        }
        _ => return Ok(None),
    }))
}

fn gate(answer: &Answer) -> Value {
    let violation = |found: &Object| {
        json!({
            "kernel": found[if found["mangled"].is_null() { "name" } else { "mangled" }],
            "unit": found["path"],
            "clause": found["rule"],
            "value": text(found, "exact_value").parse::<Value>().unwrap_or_default(),
            "reason": found["message"],
            "file": found["source_file"],
            "line": found["line"],
            "demangled": found["name"],
            "arch": found["arch"],
            "status": found["status"],
        })
    };
    let ((failing, unknown), errors) = (violations(answer), answer.errors());
    json!({
        "violations": Value::from_iter(failing.iter().map(violation)),
        "passed": errors.is_empty() && failing.is_empty(),
        "checked": answer.fact("checked").as_u64().unwrap_or(0),
        "accepted": answer.fact("accepted").as_u64().unwrap_or(0),
        "unknown": Value::from_iter(unknown.iter().map(violation)),
        "errors": errors,
    })
}

fn size(answer: &Answer) -> Value {
    let mut document = answer.object("totals");
    for section in answer.sections.iter().filter(|it| it.name != "totals") {
        let by_arch = |mut row: Object| Some((row.shift_remove("arch")?.as_str()?.to_owned(), row));
        let rows = match section.name.as_str() {
            "architectures" => section.objects().into_iter().filter_map(by_arch).collect(),
            _ => section.objects().into(),
        };
        document.insert(section.name.clone(), rows);
    }
    document.into()
}

fn triton(answer: &Answer) -> Value {
    let mut summary = answer.object("summary");
    summary.insert("skipped".into(), answer.fact("skipped").clone());
    json!({
        "schema": "cuxray.triton/1",
        "kernels": answer.objects("json_kernels"),
        "groups": answer.objects("groups"),
        "summary": summary,
    })
}
