//! Turns a clause into the query for its violations.

use super::clause::{OCCUPANCY, TIME, kernel_columns};
use super::{Clause, Rule};

/// The kernels that a clause applies to, and what it may assume about their launch.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// SQL conditions on a row of `kernels`.
    pub conditions: Vec<String>,
    /// Where the limit differs among the parts of a budget: the SQL for a kernel's part, and each part's limit.
    pub limits: Option<(String, Vec<(usize, String)>)>,
    pub carveout_kb: Option<u32>,
    /// The tables that an export lacks, so that they can give no source line.
    pub absent: Vec<&'static str>,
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
    /// The query for the kernels in `selection` that break this clause.
    pub fn rule(&self, selection: &Selection) -> Rule {
        let metric = &self.metric;
        let is_below = self.compare("value", "<", selection);
        let by_side = format!("case when {is_below} then 'lower' else 'higher' end");
        let (broken, worse) = match self.operator.as_str() {
            "<=" => (">", "'higher'"),
            "<" => (">=", "'higher'"),
            ">=" => ("<", "'lower'"),
            ">" => ("<=", "'lower'"),
            "!=" => ("=", "'higher'"),
            _ => ("<>", &*by_side),
        };
        if metric == TIME {
            return self.rule_on_time(selection, broken, worse);
        }
        let figure = self.figure(selection, "coalesce(smem_dynamic, 0)");
        let conditions = selection.where_clause();
        let callees = self.callees(selection).unwrap_or_default();
        let (is_exact, roughly) = self.exactness();
        let shown = if metric.starts_with(OCCUPANCY) {
            "round(value, 1)"
        } else {
            "value"
        };
        let why = match metric.starts_with(OCCUPANCY) || metric == "blocks_per_sm" {
            true => self.fit("launch_error", selection, "coalesce(smem_dynamic, 0)"),
            false => "null".into(),
        };
        let is_broken = self.compare("figure", broken, selection);
        let site = self.site().filter(|it| !selection.absent.contains(&it.0));
        let (place, join) = site.map_or(("", String::new()), |(table, worst_first)| {
            let join = format!(
                "left join {table} site on site.function_id = k.function_id\n\
                 qualify row_number() over (partition by k.function_id order by {worst_first}) = 1\n"
            );
            (", site.source_file, site.line", join)
        });
        let sql = format!(
            "with measured as (\n  \
               select function_id, path, arch, name, mangled, {figure} as figure, {is_exact} as is_exact, true as is_kernel,\n    \
               {why} as launch_error\n  \
               from kernels{conditions}{callees}\n\
             ),\n\
             violations as (\n  \
               select *, {worse} as worse from (\n    \
                 select *, case when {is_broken} then figure end as value from measured\n    \
                 where {is_broken} or not (is_kernel or is_exact))\n\
             )\n\
             select k.path, k.arch, k.name, k.mangled, value, worse,\n  \
               concat('{metric} is ', case when value is null then 'unknown' when not is_exact then '{roughly} ' end, {shown},\n    \
                 ', since it cannot launch: ' || launch_error)\n    \
                 as message{place}\n\
             from violations k\n\
             {join}\
             order by k.function_id"
        );
        let dynamic =
            "case when not uses_smem_dynamic then coalesce(smem_dynamic, 0) else smem_dynamic end";
        let mut breaking = selection.clone();
        let figure = self.figure(selection, dynamic);
        (breaking.conditions).push(self.compare(&figure, broken, selection));
        Rule {
            id: self.to_string(),
            description: self.description(),
            sql,
            decisive_sql: format!(
                "select path, arch, name, mangled from kernels{}",
                breaking.where_clause()
            ),
        }
    }

    pub fn description(&self) -> String {
        match self.metric == TIME {
            true => format!("Every kernel has an estimated {self}."),
            false => format!("Every kernel has {self}."),
        }
    }

    fn compare(&self, figure: &str, operator: &str, selection: &Selection) -> String {
        let Some((part, limits)) = &selection.limits else {
            return format!("{figure} {operator} {}", self.limit);
        };
        let branch = |(number, limit): &(usize, String)| {
            format!(" when {number} then {figure} {operator} {limit}")
        };
        format!(
            "case {part}{} else false end",
            String::from_iter(limits.iter().map(branch))
        )
    }

    /// A kernel breaks it once, on the GPU where it is slowest.
    fn rule_on_time(&self, selection: &Selection, broken: &str, worse: &str) -> Rule {
        let mut breaking = selection.clone();
        (breaking.conditions).push(self.compare(TIME, broken, selection));
        let rows = format!("from estimates{}", breaking.where_clause());
        Rule {
            id: self.to_string(),
            description: self.description(),
            sql: format!(
                "select path, arch, name, mangled, value, {worse} as worse, message from (\n  \
                   select *, {TIME} as value, concat('{TIME} is an estimated ', round({TIME}, 1), ' on ', device, ', bound by ', bound,\n    \
                     ', and ' || nullif(calibration, 'measured')) as message\n  \
                   {rows}\n\
                 )\n\
                 qualify row_number() over (partition by function_id order by value desc, device) = 1\n\
                 order by function_id"
            ),
            decisive_sql: format!("select path, arch, name, mangled {rows}"),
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

    /// Further rows for the spills of device functions that no kernel calls.
    fn callees(&self, selection: &Selection) -> Option<String> {
        let mut selection = selection.clone();
        let is_callee = "function_id in (select function_id from functions where not is_kernel and arch like 'sm%')";
        selection
            .conditions
            .extend([is_callee, "in_kernels is not true"].map(String::from));
        Some(format!(
            "\n  union all\n  \
             select function_id, path, arch, name, mangled, {}, bool_and(spill_exact), false, null\n  \
             from spill_sites{}\n  \
             group by function_id, path, arch, name, mangled",
            self.sum_of_sites()?,
            selection.where_clause()
        ))
    }

    /// The condition under which the figure is exact, and what to call it otherwise.
    fn exactness(&self) -> (&'static str, &'static str) {
        match self.metric.as_str() {
            "bank_ways" => ("unanalyzed_shared = 0", "at least"),
            "uncoalesced" => ("unanalyzed_accesses = unanalyzed_shared", "at least"),
            _ if self.is_about_spills() => ("spill_exact", "about"),
            _ => ("not needs_linking", "before linking"),
        }
    }

    /// `dynamic` is the SQL for the dynamic shared memory, unless the clause gives it.
    fn figure(&self, selection: &Selection, dynamic: &str) -> String {
        if kernel_columns().any(|column| column.name == self.metric && column.sql_type == "boolean")
        {
            return format!("cast({} as bigint)", self.metric);
        }
        match self.metric == OCCUPANCY {
            true => self.fit("occupancy", selection, dynamic),
            false => self.metric.clone(),
        }
    }

    /// `occupancy` or `launch_error`, for the launch that the clause's arguments give.
    fn fit(&self, function: &str, selection: &Selection, dynamic: &str) -> String {
        if self.arguments.is_empty() {
            return function.replace(OCCUPANCY, "occupancy_pct");
        }
        let given = |name| Some(self.arguments.iter().find(|it| it.0 == name)?.1);
        let or = |number: Option<u32>, sql: &str| number.map_or(sql.into(), |n| n.to_string());
        let threads = or(given("threads"), "threads");
        let dynamic = or(given("smem_dynamic"), dynamic);
        let block = given("threads").map_or("block_shape", |_| "null");
        let carveout = or(given("carveout").or(selection.carveout_kb), "null");
        format!(
            "{function}(launch_arch, regs, {threads}, smem + {dynamic}, barriers, {carveout}, launch_limits, {block}, grid_shape)"
        )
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
