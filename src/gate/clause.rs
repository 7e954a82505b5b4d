//! The short form of a gate: `spill_instrs==0, regs<=168, occupancy(threads=256)>=25`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::{Invalid, Rule};
use crate::engine::suggestion;
use crate::schema::{self, ColumnDef};

const OCCUPANCY: &str = "occupancy";
const OCCUPANCY_ARGUMENTS: [&str; 3] = ["threads", "smem_dynamic", "carveout"];

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(\w+)\s*(?:\(([^()]*)\))?\s*(<=|>=|==|!=|<|>)\s*(-?[0-9]+(?:\.[0-9]+)?)$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// One comparison that every kernel must pass.
#[derive(Debug)]
pub struct Clause {
    metric: String,
    arguments: Vec<(&'static str, u32)>,
    operator: String,
    /// Digits, as they were written.
    limit: String,
}

/// The kernels that a clause applies to, and what it may assume about their launch.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// SQL conditions on a row of `kernels`.
    pub conditions: Vec<String>,
    pub carveout_kb: Option<u32>,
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
            .map(|clause| Self::parse(clause))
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

    /// The query for the kernels in `selection` that break this clause, or whose value is unknown.
    pub fn rule(&self, selection: &Selection) -> Rule {
        let Self { metric, limit, .. } = self;
        let by_side = format!("case when value < {limit} then 'lower' else 'higher' end");
        let (broken, worse) = match self.operator.as_str() {
            "<=" => (">", "'higher'"),
            "<" => (">=", "'higher'"),
            ">=" => ("<", "'lower'"),
            ">" => ("<=", "'lower'"),
            "!=" => ("=", "'higher'"),
            _ => ("<>", &*by_side),
        };
        let (figure, conditions) = (self.figure(selection), selection.where_clause());
        let (is_exact, roughly) = self.exactness();
        let shown = if metric.starts_with(OCCUPANCY) {
            "round(value, 1)"
        } else {
            "value"
        };
        let (place, join) = self.site().map_or(("", String::new()), |(table, worst_first)| {
            let join = format!(
                "left join {table} site on site.function_id = k.function_id\n\
                 qualify row_number() over (partition by k.function_id order by {worst_first}) = 1\n"
            );
            (", site.source_file, site.line", join)
        });
        // A figure that is not exact may fail a gate, but cannot pass one.
        let sql = format!(
            "with measured as (\n  \
               select function_id, path, arch, name, mangled, {figure} as figure, {is_exact} as is_exact\n  \
               from kernels{conditions}\n\
             ),\n\
             violations as (\n  \
               select *, case when figure {broken} {limit} then figure end as value from measured\n  \
               where (is_exact and not figure {broken} {limit}) is not true\n\
             )\n\
             select k.path, k.arch, k.name, k.mangled, value, {worse} as worse,\n  \
               concat('{metric} is ', case when value is null then 'unknown' when not is_exact then '{roughly} ' end, {shown})\n    \
                 as message{place}\n\
             from violations k\n\
             {join}\
             order by k.function_id"
        );
        Rule {
            id: self.to_string(),
            description: format!("Every kernel has {self}."),
            sql,
            is_query: false,
        }
    }

    fn is_about_spills(&self) -> bool {
        self.metric.contains("spill_") && self.metric != "spill_exact"
    }

    /// The condition under which the figure is exact, and what to call it otherwise.
    fn exactness(&self) -> (String, &'static str) {
        let all_analysed = |space| {
            format!(
                "not exists (select 1 from accesses a where a.function_id = kernels.function_id \
                 and space = '{space}' and per_request is null)"
            )
        };
        match self.metric.as_str() {
            "bank_ways" => (all_analysed("shared"), "at least"),
            "uncoalesced" => (all_analysed("global"), "at least"),
            _ if self.is_about_spills() => ("spill_exact".into(), "about"),
            _ => ("true".into(), "about"),
        }
    }

    fn figure(&self, selection: &Selection) -> String {
        if kernel_columns().any(|column| column.name == self.metric && column.sql_type == "boolean")
        {
            return format!("cast({} as bigint)", self.metric);
        }
        if self.metric != OCCUPANCY {
            return self.metric.clone();
        }
        let given = |name| {
            self.arguments
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, n)| *n)
        };
        let or = |number: Option<u32>, sql: &str| number.map_or(sql.into(), |n| n.to_string());
        let threads = or(given("threads"), "threads");
        let dynamic = or(given("smem_dynamic"), "coalesce(smem_dynamic, 0)");
        let carveout = or(given("carveout").or(selection.carveout_kb), "null");
        format!("occupancy(arch, regs, {threads}, smem + {dynamic}, barriers, {carveout})")
    }

    /// The table that knows which source line is most to blame, and the order that puts it first.
    fn site(&self) -> Option<(&'static str, &'static str)> {
        match self.metric.as_str() {
            "pressure_peak" => Some((
                "line_pressure",
                "site.peak_regs desc, site.source_file, site.line",
            )),
            "bank_ways" => Some((
                "accesses",
                "site.space = 'shared' desc, site.per_request - site.ideal desc nulls last, site.pc",
            )),
            "uncoalesced" => Some((
                "accesses",
                "site.space = 'global' desc, site.per_request - site.ideal desc nulls last, site.pc",
            )),
            _ if self.is_about_spills() => {
                Some(("spill_sites", "site.loop_depth desc nulls last, site.pc"))
            }
            _ => None,
        }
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

impl Selection {
    /// ` where ...`, or nothing if every kernel is in selection.
    pub fn where_clause(&self) -> String {
        if self.conditions.is_empty() {
            return String::new();
        }
        format!(" where {}", self.conditions.join(" and "))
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

fn kernel_columns() -> impl Iterator<Item = &'static ColumnDef> {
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
