//! The short form of a gate: `spill_instrs==0, regs<=168, occupancy(threads=256)>=25`.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Invalid;
use crate::engine::suggestion;
use crate::schema::{self, ColumnDef};

pub(super) const OCCUPANCY: &str = "occupancy";
pub(super) const TIME: &str = "time_us";
const OCCUPANCY_ARGUMENTS: [&str; 3] = ["threads", "smem_dynamic", "carveout"];

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^(\w+) \s* (?:\(([^()]*)\))? \s* (<=|>=|==|!=|<|>) \s* ([\w.%\ -]+)$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A clause's arguments are matched too, so that their commas are not taken for separators.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\([^()]*\)|(,|;|&&|\r|\n|\b(?i:and)\b)").expect("the pattern is valid")
});

/// One comparison that every kernel must pass.
#[derive(Debug)]
pub struct Clause {
    pub(super) metric: String,
    pub(super) arguments: Vec<(&'static str, u32)>,
    pub(super) operator: String,
    /// In digits, without its unit.
    pub(super) limit: String,
}

impl Clause {
    /// The clauses of a list. A metric is `occupancy`, `time_us`, or any column of `kernels` that is no text or id.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, Invalid> {
        let mark = |found: &Captures| found.get(1).map_or(found[0].to_owned(), |_| "\0".into());
        let text = SEPARATOR.replace_all(text, mark);
        let clauses: Vec<Self> = (text.split('\0').map(str::trim))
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

    /// Whether only their limits may differ.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.metric, &self.arguments, &self.operator)
            == (&other.metric, &other.arguments, &other.operator)
    }

    fn parse(text: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| Invalid(format!("in {text:?}: {why}"));
        let expected =
            "expected a metric, one of <= >= == != < >, and a number, as in \"regs<=168\"";
        let parts = CLAUSE.captures(text).ok_or_else(|| invalid(expected))?;
        let metric = &parts[1];
        let is_metric = |column: &&ColumnDef| {
            ["bigint", "double", "boolean"].contains(&&*column.sql_type)
                && !column.name.ends_with("_id")
        };
        let columns = kernel_columns()
            .filter(is_metric)
            .map(|column| column.name.as_str());
        let metrics: Vec<&str> = columns.chain([OCCUPANCY, TIME]).collect();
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
            limit: limit(metric, &parts[4])
                .map_err(|why| invalid(why.as_deref().unwrap_or(expected)))?,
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

/// The digits for `168`, `48KB`, `50%` or `true`. The error says why, if more is wrong than its form.
fn limit(metric: &str, text: &str) -> Result<String, Option<String>> {
    let (digits, unit) = text.split_at(
        text.find(|c| !matches!(c, '0'..='9' | '.' | '-'))
            .unwrap_or(text.len()),
    );
    let is_flag = kernel_columns().any(|it| it.name == metric && it.sql_type == "boolean");
    let is_size = ["smem", "smem_dynamic", "stack", "size", "shared_section"].contains(&metric)
        || metric.ends_with("_bytes")
        || metric.ends_with("_size") && metric != "cluster_size";
    let number = (digits.parse::<f64>().ok()).filter(|_| !digits.ends_with('.'));
    let (scale, fits) = match (unit.trim().to_lowercase().as_str(), number) {
        (flag @ ("true" | "false"), _) if digits.is_empty() && is_flag => {
            return Ok(u8::from(flag == "true").to_string());
        }
        ("", Some(_)) => (1, true),
        ("%", Some(_)) => (1, metric.starts_with(OCCUPANCY)),
        ("us", Some(_)) => (1, metric == TIME),
        ("ms", Some(_)) => (1000, metric == TIME),
        ("b", Some(_)) => (1, is_size),
        ("k" | "kb" | "kib", Some(_)) => (1 << 10, is_size),
        ("m" | "mb" | "mib", Some(_)) => (1 << 20, is_size),
        _ => return Err(None),
    };
    match number {
        _ if !fits => Err(Some(format!("{metric} is not measured in {}", unit.trim()))),
        Some(number) if scale > 1 => Ok((number * f64::from(scale)).to_string()),
        _ => Ok(digits.to_owned()),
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
        let number = (limit(key, number)
            .ok()
            .and_then(|digits| digits.parse().ok()))
        .ok_or_else(|| format!("{key} must be a whole number"))?;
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
    fn clauses_are_read_as_people_write_them() {
        let text = "smem<=48KB && occupancy >= 50 %\r\nstub==false AND stack<1.5 KiB and spill_exact==True\n\
                    occupancy(threads=64,\n smem_dynamic=2kb)>1";
        let clauses = "smem<=49152 occupancy>=50 stub==0 stack<1536 spill_exact==1 occupancy(threads=64,smem_dynamic=2048)>1";
        assert_eq!(parse(text).unwrap().join(" "), clauses);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            (" , ", "is empty"),
            ("spil_bytes==0", "`spill_bytes`"),
            ("bandwidth>1", "regs, stack, smem"),
            ("regs<=1KB", "not measured in KB"),
            ("smem<=50%", "not measured in %"),
            ("regs==true", "expected a metric"),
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
