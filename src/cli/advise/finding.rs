//! A row of `advise/findings`, and the JSON that the Python cuxray gives for such rows.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::run::Run;
use crate::queries::Call;

#[derive(Deserialize)]
pub struct Finding {
    pub rank: i64,
    pub path: String,
    pub arch: Option<String>,
    pub name: String,
    mangled: String,
    /// How many functions of its template have findings.
    pub instances: i64,
    weight: f64,
    total_impact: Option<f64>,
    impact: Option<f64>,
    pub rule: String,
    pub severity: String,
    pub confidence: Option<String>,
    pub evidence: Option<String>,
    pub suggestion: Option<String>,
    bottleneck: Option<String>,
    bottleneck_rank: Option<i64>,
    pub pc: Option<i64>,
    source_file: Option<String>,
    line: Option<i64>,
}

impl Finding {
    pub fn fetch(run: &mut Run, call: &Call) -> Result<Vec<Self>> {
        let read = |row| Ok(serde_json::from_value(Value::Object(row))?);
        run.objects(call)?.into_iter().map(read).collect()
    }

    /// `k.cu:12`.
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.source_file.as_ref()?, self.line?))
    }

    /// The evidence and the suggestion, as sentences.
    pub fn message(&self) -> String {
        let evidence = self.evidence.as_deref().unwrap_or(&self.rule);
        let suggestion = self.suggestion.as_deref().unwrap_or_default();
        let text = format!("{}. {suggestion}", evidence.trim_end_matches('.'));
        text.trim_end().to_owned()
    }
}

/// No slice is empty.
pub fn by_function(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|a, b| a.rank == b.rank)
}

/// The function's primary bottleneck for a rank of 1, and so on.
pub fn bottleneck(of_function: &[Finding], rank: i64) -> Option<&str> {
    let ranked = of_function
        .iter()
        .find(|it| it.bottleneck_rank == Some(rank));
    ranked?.bottleneck.as_deref()
}

pub fn to_json(of_function: &[Finding]) -> Value {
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
        })
    };
    let first = &of_function[0];
    json!({
        "unit": first.path,
        "arch": first.arch,
        "kernel": first.mangled,
        "demangled": first.name,
        "weight": first.weight,
        "total_impact": first.total_impact,
        "primary_bottleneck": bottleneck(of_function, 1),
        "secondary_bottleneck": bottleneck(of_function, 2),
        "n_actions": of_function.len(),
        "top_action": first.rule,
        "actions": Value::from_iter(of_function.iter().map(action)),
    })
}
