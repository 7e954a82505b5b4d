//! Budgets: JSON files that give different kernels different gates.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{Clause, Invalid, Rule, Selection};
use crate::engine::quote;
use crate::functions::Patterns;

/// A default gate, and exceptions to it. A kernel gets the first exception that matches it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    default: Option<String>,
    #[serde(default)]
    kernels: Vec<Exception>,
    /// A number, or text such as `"32,8"`.
    threads: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    #[serde(rename = "match")]
    pattern: String,
    gate: String,
}

/// A budget's kernels, divided into parts: 1 for those of the first exception, and 0 for the default's.
pub struct Parts {
    pub patterns: Vec<String>,
    pub has_default: bool,
    /// The SQL for the part of a row.
    pub sql: String,
    matcher: Arc<Patterns>,
    /// Clauses that differ only in their limits share a rule, so that a long budget takes no more scans.
    pub rules: Vec<(Rule, BTreeMap<usize, Clause>)>,
}

impl Parts {
    pub fn of(&self, names: [Option<&str>; 2]) -> usize {
        self.matcher.first_match(names.into_iter().flatten())
    }
}

impl Budget {
    /// Reads a budget, refusing keys that it does not know.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let budget: Self = serde_json::from_str(text)?;
        if budget.default.is_none() && budget.kernels.is_empty() {
            return Err(Invalid(
                "it has neither `default` nor `kernels`, so it checks nothing".into(),
            ));
        }
        for Exception { pattern, .. } in &budget.kernels {
            regex::Regex::new(pattern).map_err(|error| Invalid(error.to_string()))?;
        }
        Ok(budget)
    }

    /// The block size, as `--threads` would take it.
    pub fn threads(&self) -> Option<String> {
        let threads = self.threads.as_ref()?;
        Some(
            threads
                .as_str()
                .map_or_else(|| threads.to_string(), String::from),
        )
    }

    /// Divides the kernels of `whole` among the gates.
    pub fn parts(&self, whole: &Selection) -> Result<Parts, Invalid> {
        let patterns = Vec::from_iter(self.kernels.iter().map(|it| it.pattern.clone()));
        let list = serde_json::to_string(&patterns)?;
        let sql = format!("first_match({}, name, mangled)", quote(&list));
        let gates = (1..).zip(self.kernels.iter().map(|it| &it.gate));
        let mut alike = Vec::<BTreeMap<usize, Clause>>::new();
        for (part, gate) in gates.chain(self.default.iter().map(|it| (0, it))) {
            for clause in Clause::parse_all(gate)? {
                let fits = |group: &BTreeMap<_, Clause>| {
                    let mut first = group.values().take(1);
                    !group.contains_key(&part) && first.all(|it| it.is_like(&clause))
                };
                match alike.iter().position(fits) {
                    Some(at) => _ = alike[at].insert(part, clause),
                    None => alike.push([(part, clause)].into()),
                }
            }
        }
        let with_rule = |clauses: BTreeMap<usize, Clause>| {
            let (first, mut selection) = (clauses.values().next()?, whole.clone());
            if clauses.len() <= patterns.len() {
                let parts = Vec::from_iter(clauses.keys().map(usize::to_string));
                (selection.conditions).push(format!("{sql} in ({})", parts.join(", ")));
            }
            if clauses.values().any(|it| it.limit != first.limit) {
                let limits = clauses.iter().map(|(&part, it)| (part, it.limit.clone()));
                selection.limits = Some((sql.clone(), limits.collect()));
            }
            Some((first.rule(&selection), clauses))
        };
        Ok(Parts {
            rules: alike.into_iter().filter_map(with_rule).collect(),
            matcher: Patterns::parse(&list).map_err(Invalid)?,
            has_default: self.default.is_some(),
            patterns,
            sql,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_that_could_pass_by_accident_is_refused() {
        for (text, expected) in [
            ("{}", "checks nothing"),
            (r#"{"default": null, "kernels": []}"#, "checks nothing"),
            (r#"{"defualt": "regs<=1"}"#, "`defualt`"),
            (
                r#"{"kernels": [{"match": "a", "gates": "regs<=1"}]}"#,
                "`gates`",
            ),
            (r#"{"kernels": [{"match": "a"}]}"#, "missing field `gate`"),
            (
                r#"{"default": "regs<=1", "default": "regs<=255"}"#,
                "duplicate",
            ),
            (
                r#"{"kernels": [{"match": "(", "gate": "regs<=1"}]}"#,
                "unclosed",
            ),
        ] {
            let error = Budget::parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn threads_are_a_number_or_a_shape() {
        for (json, threads) in [("256", "256"), (r#""32,8""#, "32,8")] {
            let text = format!("{{\"default\": \"regs<=1\", \"threads\": {json}}}");
            assert_eq!(Budget::parse(&text).unwrap().threads().unwrap(), threads);
        }
    }
}
