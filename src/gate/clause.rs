//! The short form of a gate: `spill_instrs==0, regs<=168, occupancy(threads=256)>=25`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::Invalid;
use crate::engine::suggestion;
use crate::schema::{self, ColumnDef};

pub(super) const OCCUPANCY: &str = "occupancy";
const OCCUPANCY_ARGUMENTS: [&str; 3] = ["threads", "smem_dynamic", "carveout"];

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(\w+)\s*(?:\(([^()]*)\))?\s*(<=|>=|==|!=|<|>)\s*(-?[0-9]+(?:\.[0-9]+)?)$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// One comparison that every kernel must pass.
#[derive(Debug)]
pub struct Clause {
    pub(super) metric: String,
    pub(super) arguments: Vec<(&'static str, u32)>,
    pub(super) operator: String,
    /// Digits, as they were written.
    pub(super) limit: String,
}

impl Clause {
    /// The clauses of a list. A metric is `occupancy`, or any column of `kernels` that is no text or id.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, Invalid> {
        let mut in_arguments = false;
        let separates = |c| {
            in_arguments = (in_arguments || c == '(') && c != ')';
            c == ',' && !in_arguments
        };
        let clauses: Vec<Self> = (text.split(separates).map(str::trim))
            .filter(|clause| !clause.is_empty())
            .map(Self::parse)
            .collect::<Result<_, _>>()?;
        if clauses.is_empty() {
            return Err(Invalid(
                "the gate is empty; write one like \"regs<=168\"".into(),
            ));
        }
        Ok(clauses)
    }

    fn parse(text: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| Invalid(format!("in {text:?}: {why}"));
        let parts = CLAUSE.captures(text).ok_or_else(|| {
            invalid("expected a metric, one of <= >= == != < >, and a number, as in \"regs<=168\"")
        })?;
        let metric = &parts[1];
        let is_metric =
            |column: &&ColumnDef| column.sql_type != "text" && !column.name.ends_with("_id");
        let columns = kernel_columns()
            .filter(is_metric)
            .map(|column| column.name.as_str());
        let metrics: Vec<&str> = columns.chain([OCCUPANCY]).collect();
        if !metrics.contains(&metric) {
            return Err(invalid(&unknown("metric", metric, &metrics)));
        }
        let arguments = match parts.get(2) {
            None => Vec::new(),
            Some(list) if metric == OCCUPANCY => {
                arguments(list.as_str()).map_err(|e| invalid(&e))?
            }
            Some(_) => return Err(invalid(&format!("{metric} takes no arguments"))),
        };
        Ok(Self {
            metric: metric.into(),
            arguments,
            operator: parts[3].into(),
            limit: parts[4].into(),
        })
    }
}

/// The clause without spaces, so that a baseline outlives a change of layout.
impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.metric)?;
        if !self.arguments.is_empty() {
            let arguments = self.arguments.iter().map(|(key, n)| format!("{key}={n}"));
            write!(f, "({})", arguments.collect::<Vec<_>>().join(","))?;
        }
        write!(f, "{}{}", self.operator, self.limit)
    }
}

fn arguments(list: &str) -> Result<Vec<(&'static str, u32)>, String> {
    let mut arguments = Vec::new();
    for argument in list.split(',') {
        let (key, number) = argument
            .split_once('=')
            .ok_or("write occupancy(threads=256)")?;
        let (key, number) = (key.trim(), number.trim());
        let key = (OCCUPANCY_ARGUMENTS.into_iter().find(|&known| known == key))
            .ok_or_else(|| unknown("argument", key, &OCCUPANCY_ARGUMENTS))?;
        let number = number
            .parse()
            .map_err(|_| format!("{key} must be a whole number"))?;
        if key == "threads" && !(1..=1024).contains(&number) {
            return Err("a block has 1 to 1024 threads".into());
        }
        if arguments.iter().any(|&(earlier, _)| earlier == key) {
            return Err(format!("{key} is given twice"));
        }
        arguments.push((key, number));
    }
    Ok(arguments)
}

pub(super) fn kernel_columns() -> impl Iterator<Item = &'static ColumnDef> {
    schema::table("kernels")
        .into_iter()
        .flat_map(|table| table.columns())
}

fn unknown(what: &str, given: &str, known: &[&str]) -> String {
    match suggestion(given, known.iter().copied()) {
        hint if hint.is_empty() => {
            format!("unknown {what} `{given}`; choose from {}", known.join(", "))
        }
        hint => format!("unknown {what} `{given}`{hint}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<String>, Invalid> {
        let clauses = Clause::parse_all(text)?;
        Ok(clauses.iter().map(Clause::to_string).collect())
    }

    #[test]
    fn layout_does_not_matter() {
        let text = " regs <= 168,\n occupancy( threads = 256, smem_dynamic=4096 )>12.5,";
        let clauses = ["regs<=168", "occupancy(threads=256,smem_dynamic=4096)>12.5"];
        assert_eq!(parse(text).unwrap(), clauses);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            (" , ", "is empty"),
            ("spil_bytes==0", "`spill_bytes`"),
            ("bandwidth>1", "regs, stack, smem"),
            ("regs=32", "expected a metric"),
            ("regs<=nan", "expected a metric"),
            ("regs<=32 spill_bytes==0", "expected a metric"),
            ("regs<=32 or true", "expected a metric"),
            ("regs(threads=1)<2", "takes no arguments"),
            ("occupancy(thread=256)>1", "`threads`"),
            ("occupancy(256)>1", "write occupancy(threads=256)"),
            ("occupancy(threads=0)>1", "1 to 1024"),
            ("occupancy(threads=32,threads=64)>1", "twice"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }
}
