//! The documents of `advise` and `survey`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::render::findings::{Finding, bottleneck, by_function};

pub fn document(answer: &Answer, schema: &str, key: &str) -> Result<Value> {
    let findings = Finding::all(answer.objects("findings"))?;
    let functions = Value::from_iter(by_function(&findings).map(to_json));
    let [clean, unchecked] = ["clean", "unchecked"].map(|it| answer.objects(it));
    Ok(json!({"schema": schema, key: functions, "clean": clean, "unchecked": unchecked}))
}

fn to_json(of_function: &[Finding]) -> Value {
    let action = |finding: &Finding| {
        json!({
            "severity": finding.severity,
            "title": finding.rule,
            "detail": finding.message(),
            "confidence": finding.confidence,
            "evidence": Value::from_iter(finding.evidence.clone()),
            "impact": finding.impact,
            "pc": finding.pc,
            "file": finding.source_file,
            "line": finding.line,
            "speedup": finding.speedup,
            "saved_us": finding.saved_us,
        })
    };
    let first = &of_function[0];
    json!({
        "unit": first.path,
        "arch": first.arch,
        "kernel": first.mangled,
        "demangled": first.name,
        "weight": first.weight,
        "time_us": first.time_us,
        "total_impact": first.total_impact,
        "primary_bottleneck": bottleneck(of_function, 1),
        "secondary_bottleneck": bottleneck(of_function, 2),
        "n_actions": of_function.len(),
        "top_action": first.rule,
        "actions": Value::from_iter(of_function.iter().map(action)),
    })
}
