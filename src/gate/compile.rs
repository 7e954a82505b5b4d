//! Turns a clause into the query for its violations.

use super::clause::{OCCUPANCY, kernel_columns};
use super::{Clause, Rule};

/// The kernels that a clause applies to, and what it may assume about their launch.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// SQL conditions on a row of `kernels`.
    pub conditions: Vec<String>,
    pub carveout_kb: Option<u32>,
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

impl Clause {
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
        let callees = self.callees(selection).unwrap_or_default();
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
               from kernels{conditions}{callees}\n\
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

    /// A spill metric in terms of a function's rows in `spill_sites`.
    fn sum_of_sites(&self) -> Option<String> {
        let (term, which) = match self.metric.as_str() {
            "spill_instrs" => ("1", "space = 'local'"),
            "spill_stores" => ("1", "space = 'local' and direction = 'store'"),
            "spill_loads" => ("1", "space = 'local' and direction = 'load'"),
            "loop_spill_instrs" => ("1", "space = 'local' and loop_depth > 0"),
            "spill_bytes" => ("bytes", "space = 'local'"),
            "spill_store_bytes" => ("bytes", "space = 'local' and direction = 'store'"),
            "spill_load_bytes" => ("bytes", "space = 'local' and direction = 'load'"),
            "shared_spill_bytes" => ("bytes", "space = 'shared'"),
            _ => return None,
        };
        Some(format!("sum(case when {which} then {term} else 0 end)"))
    }

    fn is_about_spills(&self) -> bool {
        self.sum_of_sites().is_some()
    }

    /// Further rows for the spills of device functions with a section of their own, which no
    /// kernel's figures include.
    fn callees(&self, selection: &Selection) -> Option<String> {
        let mut selection = selection.clone();
        let is_callee = "function_id in (select function_id from functions where not is_kernel and arch like 'sm%')";
        selection.conditions.push(is_callee.into());
        Some(format!(
            "\n  union all\n  \
             select function_id, path, arch, name, mangled, {}, bool_and(spill_exact)\n  \
             from spill_sites{}\n  \
             group by function_id, path, arch, name, mangled",
            self.sum_of_sites()?,
            selection.where_clause()
        ))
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
            _ if self.is_about_spills() => Some((
                "(select function_id, source_file, line, loop_depth, sum(bytes) as bytes from spill_sites group by all)",
                "site.loop_depth desc nulls last, site.bytes desc, site.source_file, site.line",
            )),
            _ => None,
        }
    }
}
