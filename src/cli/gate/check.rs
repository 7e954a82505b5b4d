//! Runs a gate's rules, and notes each way in which it might pass by accident.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::rules::Rules;
use crate::cli::phrases::{and_more, nothing_matches, short, uncompiled};
use crate::cli::run::Run;
use crate::cli::verdict::{Allowances, Doubts};
use crate::engine::{self, Access};
use crate::gate::{Rule, Status, Violation};
use crate::ingest::is_export;
use crate::queries::{Call, Query};
use crate::render::{Object, row_objects, text};

/// A rule that reads only these needs no machine code.
const TABLES_WITHOUT_CODE: [&str; 14] = [
    "archs",
    "artifacts",
    "files",
    "functions",
    "gpu_coverage",
    "gpus",
    "image_loads",
    "images",
    "labels",
    "loads",
    "problems",
    "ptx_directives",
    "ptx_instructions",
    "sections",
];

/// What running the rules showed.
pub struct Checked {
    /// How many kernels some rule applied to.
    pub kernels: usize,
    pub violations: Vec<Violation>,
    pub doubts: Doubts,
    /// The match key and architecture of every kernel in scope.
    seen: Vec<Object>,
    needs_code: bool,
}

impl Checked {
    pub fn run(
        run: &mut Run,
        inputs: &[PathBuf],
        rules: &Rules,
        allowances: Allowances,
    ) -> Result<Self> {
        run.materialize("gate_kernels", &Call::stock("gate/kernels")?)?;
        let seen = run.objects(&call("", "select match_key, arch from gate_kernels"))?;
        let mut checked = Self {
            kernels: seen.len(),
            violations: Vec::new(),
            doubts: Doubts::new(allowances),
            seen,
            needs_code: false,
        };
        let in_budget = checked.count_budget(run, rules)?;
        if rules.general.is_empty() {
            checked.kernels = in_budget;
        }
        for rule in rules.all() {
            checked.apply(run, rule)?;
        }
        let without_code = run.objects(&Call::stock("gate/uncompiled")?)?;
        match uncompiled(&without_code) {
            Some(why) if checked.needs_code => checked.doubts.unknown(why),
            _ => checked.kernels += without_code.len(),
        }
        if checked.kernels == 0 && checked.seen.is_empty() {
            checked.doubts.empty(nothing_matches(run));
        }
        checked.note_idle_arguments(run, inputs);
        checked.note_unknown_values();
        checked.doubts.unreadable(run);
        Ok(checked)
    }

    /// Whether this run had a say about a kernel and architecture. Without a filter it has about all.
    pub fn covers(&self, run: &Run) -> impl Fn(Option<&str>, Option<&str>) -> bool + use<> {
        let scope = run.session.scope();
        let is_filtered = scope.kernel.is_some() || !scope.archs.is_empty();
        let key = |kernel: Option<&str>, arch: Option<&str>| {
            (kernel.map(String::from), arch.map(String::from))
        };
        let mut covered = HashSet::from([key(None, None)]);
        for row in self.seen.iter().filter(|_| is_filtered) {
            let (kernel, arch) = (Some(text(row, "match_key")), Some(text(row, "arch")));
            covered.extend([key(kernel, arch), key(kernel, None), key(None, arch)]);
        }
        covered.extend(
            self.violations
                .iter()
                .map(|found| (found.kernel(), found.arch.clone())),
        );
        move |kernel, arch| !is_filtered || covered.contains(&key(kernel, arch))
    }

    fn count_budget(&mut self, run: &mut Run, rules: &Rules) -> Result<usize> {
        let mut total = 0;
        for part in &rules.budget {
            let sql = format!(
                "select 1 from gate_kernels{}",
                part.selection.where_clause()
            );
            let count = run.fetch(&call("", &sql))?.len();
            if let (0, Some(pattern)) = (count, &part.pattern) {
                (self.doubts).empty(format!(
                    "the budget's rule `{pattern}` is the first match of no kernel"
                ));
            }
            total += count;
        }
        Ok(total)
    }

    fn apply(&mut self, run: &mut Run, rule: &Rule) -> Result<()> {
        let call = call(&rule.id, &rule.sql);
        if run.shows_sql {
            return run.fetch(&call).map(drop);
        }
        let named = |error| call.query.error(error);
        let statements = engine::parse(&rule.sql).map_err(named)?;
        ensure!(
            !statements.is_empty(),
            "{}: there is no SQL statement",
            rule.id
        );
        for statement in statements {
            for batch in run
                .session
                .execute(statement.clone(), Access::ReadOnly)
                .map_err(named)?
            {
                let rows = row_objects(&batch.map_err(named)?);
                (self.violations).extend(rows.iter().map(|row| Violation::new(&rule.id, row)));
            }
            if !rule.is_query {
                self.needs_code = true;
                continue;
            }
            let reliance = run.session.reliance(statement).map_err(named)?;
            self.needs_code |= (reliance.tables.iter()).any(|table| {
                crate::schema::table(table).is_some()
                    && !TABLES_WITHOUT_CODE.contains(&table.as_str())
            });
            for column in reliance.unknown_columns {
                self.doubts.unknown(format!(
                    "{}: `{column}` is NULL for some kernels{}, and the query does not say what that means",
                    rule.id,
                    hint(&column)
                ));
            }
        }
        Ok(())
    }

    /// One folder or architecture of several must not go unchecked because the others have kernels.
    fn note_idle_arguments(&mut self, run: &Run, inputs: &[PathBuf]) {
        let images = run.session.inputs().flat_map(|inputs| &inputs.images);
        let (paths, targets): (HashSet<_>, HashSet<_>) = images
            .map(|image| (Path::new(&image.file.path), image.entry.target))
            .unzip();
        for folder in inputs
            .iter()
            .filter(|input| inputs.len() > 1 && input.is_dir() && !is_export(input))
        {
            let shown = folder.strip_prefix(".").unwrap_or(folder);
            if !paths.iter().any(|path| path.starts_with(shown)) {
                self.doubts
                    .empty(format!("{}: no CUDA code in the folder", folder.display()));
            }
        }
        let archs = run.session.scope().archs;
        for arch in archs.iter().filter(|_| !self.seen.is_empty()) {
            let is_seen = |name: String| self.seen.iter().any(|row| text(row, "arch") == name);
            if !(arch.targets()).any(|it| targets.contains(&Some(it)) || is_seen(it.to_string())) {
                self.doubts
                    .empty(format!("no kernel matches --arch {}", arch.0));
            }
        }
    }

    fn note_unknown_values(&mut self) {
        let mut by_rule = BTreeMap::<&str, Vec<&Violation>>::new();
        for violation in self
            .violations
            .iter()
            .filter(|found| found.status == Status::Unknown)
        {
            by_rule.entry(&violation.rule).or_default().push(violation);
        }
        for (rule, unknown) in by_rule {
            let first = unknown[0].name.as_ref().or(unknown[0].path.as_ref());
            let (first, more) = (
                short(first.map_or("a row", |first| first)),
                and_more(unknown.len()),
            );
            (self.doubts).unknown(format!(
                "{rule}: the value is unknown for {first}{more}{}",
                hint(rule)
            ));
        }
    }
}

fn call(name: &str, sql: &str) -> Call {
    Call::new(Query {
        name: name.into(),
        text: sql.into(),
        ..Query::default()
    })
}

/// The usual reason why the metric that `subject` names is unknown.
fn hint(subject: &str) -> &'static str {
    let is_about = |metrics: &[&str]| metrics.iter().any(|metric| subject.contains(metric));
    match () {
        () if subject.contains("threads=") => "",
        () if is_about(&["bank_ways", "uncoalesced"]) => {
            " (`accesses.unknown_reason` says why; --threads may help)"
        }
        () if subject == "threads" || is_about(&["occupancy", "blocks_per_sm"]) => {
            " (--threads gives the block size)"
        }
        () if is_about(&["spill"]) => " (toolkits before 12.6 do not mark spills)",
        () => "",
    }
}
