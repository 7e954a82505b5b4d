//! Reads the rows of a gate's rules, and notes each way in which it might pass by accident.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use super::rules::Rules;
use crate::answer::{Answer, Waiver};
use crate::commands::phrases::{and_more, nothing_matches, short, uncompiled};
use crate::commands::plan::{Context, stock};
use crate::engine;
use crate::gate::{Rule, Status, Violation};
use crate::ingest::is_export;
use crate::queries::Call;
use crate::rules;
use crate::schema::MAIN;
use crate::value::{Object, row_objects, text};

/// What running the rules showed.
pub struct Checked {
    /// How many kernels some rule applied to.
    pub kernels: usize,
    pub violations: Vec<Violation>,
    pub rests_on_estimates: bool,
    /// The match key and architecture of every kernel in scope.
    seen: Vec<Object>,
    needs_code: bool,
    needs_rows: BTreeSet<&'static str>,
    names_launch_rules: bool,
}

impl Checked {
    /// The rows of each rule are the sections that are named after its number.
    pub fn of(answer: &mut Answer, call: &Context, rules: &Rules) -> Result<Self> {
        let in_scope = Call::of_sql("", "select match_key, arch from gate_kernels");
        let seen = call.look_up(&in_scope)?;
        let mut checked = Self {
            kernels: seen.len(),
            violations: Vec::new(),
            rests_on_estimates: false,
            seen,
            needs_code: false,
            needs_rows: BTreeSet::new(),
            names_launch_rules: false,
        };
        let in_budget = count_budget(answer, call, rules)?;
        if rules.general.is_empty() {
            checked.kernels = in_budget;
        }
        for (number, rule) in rules.all().enumerate() {
            let earlier = checked.violations.len();
            checked.add(call, rule, &answer.objects(&number.to_string()))?;
            for it in &mut checked.violations[earlier..] {
                it.rule = rules.id_for(number, [it.name.as_deref(), it.mangled.as_deref()]);
            }
        }
        let without_code = call.look_up(&stock("gate/uncompiled"))?;
        match uncompiled(&without_code) {
            Some(why) if checked.needs_code => answer.cannot_tell(Waiver::Unknown, why),
            _ => checked.kernels += without_code.len(),
        }
        checked.note_missing_launches(answer, call)?;
        // A rule about launches alone needs no kernel.
        let needs_kernels = checked.needs_code || checked.needs_rows.is_empty();
        if needs_kernels
            && checked.kernels == 0
            && checked.seen.is_empty()
            && checked.violations.is_empty()
        {
            answer.cannot_tell(Waiver::Empty, nothing_matches(call));
        }
        checked.note_idle_arguments(answer, call);
        checked.note_unknown_values(answer);
        Ok(checked)
    }

    /// Whether this run had a say about a kernel and architecture. Without a filter it has about all.
    pub fn covers(&self, call: &Context) -> impl Fn(Option<&str>, Option<&str>) -> bool + use<> {
        let scope = call.connection.scope();
        let is_filtered = scope.kernel.is_some() || !scope.archs.is_empty();
        let key = |kernel: Option<&str>, arch: Option<&str>| {
            (kernel.map(String::from), arch.map(String::from))
        };
        let mut covered = HashSet::from([key(None, None)]);
        for row in self.seen.iter().filter(|_| is_filtered) {
            let (kernel, arch) = (Some(text(row, "match_key")), Some(text(row, "arch")));
            covered.extend([key(kernel, arch), key(kernel, None), key(None, arch)]);
        }
        covered.extend((self.violations.iter()).map(|it| (it.kernel(), it.arch.clone())));
        move |kernel, arch| !is_filtered || covered.contains(&key(kernel, arch))
    }

    fn add(&mut self, call: &Context, rule: &Rule, rows: &[Object]) -> Result<()> {
        let named = |error: crate::error::Error| error.in_query(&rule.id);
        let earlier = self.violations.len();
        (self.violations).extend(rows.iter().map(|row| Violation::new(&rule.id, row)));
        let subject =
            |it: &Violation| [&it.path, &it.arch, &it.name, &it.mangled].map(Option::clone);
        let mut listed: HashSet<_> = self.violations[earlier..].iter().map(subject).collect();
        let is_named = |it: &rules::Rule| it.is_about_launches() && rule.sql.contains(&it.name);
        let about_launches = rules::all(&call.connection.scope().rules)?
            .iter()
            .any(is_named);
        self.needs_rows.extend(about_launches.then_some("launches"));
        self.names_launch_rules |= about_launches;
        for statement in engine::parse(&rule.decisive_sql).map_err(named)? {
            let mut tables = engine::tables_read(&statement);
            self.rests_on_estimates |= tables.any(|it| it == "estimates" || it == "executions");
            let reliance = call.connection.reliance(statement).map_err(named)?;
            self.needs_code |= reliance.needs_machine_code;
            self.needs_rows.extend(reliance.needs_rows);
            let batches = reliance.undecided.iter().flat_map(|rows| &rows.batches);
            let mut undecided: Vec<_> = (batches.flat_map(row_objects))
                .map(|row| Violation::undecided(&rule.id, row))
                .collect();
            undecided.sort_by_cached_key(|it| (subject(it), it.reason.clone()));
            // Rows that name nothing differ only in their reasons.
            undecided.dedup_by(|a, b| subject(a) == subject(b) && a.reason == b.reason);
            undecided.retain(|it| subject(it) == [const { None }; 4] || listed.insert(subject(it)));
            self.violations.extend(undecided);
        }
        Ok(())
    }

    /// A rule about launches cannot pass on those that were not recorded, or not in full.
    fn note_missing_launches(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        if self.needs_rows.is_empty() {
            return Ok(());
        }
        let count = |rows: &str| {
            let counted = call.look_up(&Call::of_sql(
                "",
                &format!("select count(*) as n from {rows}"),
            ))?;
            anyhow::Ok(counted[0]["n"].as_u64().unwrap_or(0))
        };
        let launches = count("launches")?;
        answer.facts.insert("launches".into(), launches.into());
        if launches == 0 {
            answer.cannot_tell(
                Waiver::Empty,
                match call.connection.has_launches(MAIN) {
                    true => nothing_matches(call),
                    false => "no input records a launch; give a profile".into(),
                },
            );
        }
        for table in self.needs_rows.iter().filter(|it| **it != "launches") {
            if count(&format!(
                "launches left anti join {table} using (launch_id)"
            ))? > 0
            {
                let why = format!(
                    "some launches have no `{table}`; give only Nsight Compute reports that record them"
                );
                answer.cannot_tell(Waiver::Unknown, why);
            }
        }
        if self.names_launch_rules
            && count("launch_shapes where function_id + waves + duration_ns is null")? > 0
        {
            let why = "`findings` lacks the launches that are not matched, or whose shape is not recorded";
            answer.cannot_tell(Waiver::Unknown, why);
        }
        Ok(())
    }

    /// One folder or architecture of several must not go unchecked because the others have kernels.
    fn note_idle_arguments(&self, answer: &mut Answer, call: &Context) {
        let readers = Vec::from_iter(call.connection.readers());
        let inputs = &call.connection.paths()[MAIN];
        let images = readers.iter().flat_map(|reader| &reader.images);
        let (paths, targets): (HashSet<_>, HashSet<_>) = images
            .map(|image| (Path::new(&image.file.path), image.entry.target))
            .unzip();
        for folder in inputs
            .iter()
            .filter(|input| inputs.len() > 1 && input.is_dir() && !is_export(input))
        {
            let shown = folder.strip_prefix(".").unwrap_or(folder);
            let mut profiles = readers
                .iter()
                .flat_map(|it| it.profiles())
                .map(|it| Path::new(&it.0.path));
            if !paths.iter().any(|path| path.starts_with(shown))
                && !profiles.any(|it| it.starts_with(shown))
            {
                let why = format!("{}: no CUDA code in the folder", folder.display());
                answer.cannot_tell(Waiver::Empty, why);
            }
        }
        let archs = call.connection.scope().archs;
        for arch in archs.iter().filter(|_| !self.seen.is_empty()) {
            let is_seen = |name: String| self.seen.iter().any(|row| text(row, "arch") == name);
            if !(arch.targets()).any(|it| targets.contains(&Some(it)) || is_seen(it.to_string())) {
                let why = format!("no kernel matches --arch {}", arch.0);
                answer.cannot_tell(Waiver::Empty, why);
            }
        }
    }

    fn note_unknown_values(&self, answer: &mut Answer) {
        let mut by_cause = BTreeMap::<_, Vec<&Violation>>::new();
        for found in (self.violations.iter()).filter(|found| found.status == Status::Unknown) {
            let cause = (
                &found.rule,
                found.reason.as_deref().unwrap_or("its `value` is NULL"),
            );
            by_cause.entry(cause).or_default().push(found);
        }
        for ((rule, reason), unknown) in by_cause {
            let first = unknown[0].name.as_ref().or(unknown[0].path.as_ref());
            let first = short(first.map_or("some rows", |first| first));
            let more = and_more(unknown.len());
            let why = format!("{rule}: unknown for {first}{more}: {reason}");
            answer.cannot_tell(Waiver::Unknown, why);
        }
    }
}

fn count_budget(answer: &mut Answer, call: &Context, rules: &Rules) -> Result<usize> {
    let Some(budget) = &rules.budget else {
        return Ok(0);
    };
    let sql = format!(
        "select {} as part, count(*) as n from gate_kernels group by 1",
        budget.sql
    );
    let mut counts = vec![0; budget.patterns.len() + 1];
    for row in call.look_up(&Call::of_sql("", &sql))? {
        let [part, count] = ["part", "n"].map(|it| row[it].as_u64().unwrap_or(0) as usize);
        counts[part] = count;
    }
    for (pattern, _) in (budget.patterns.iter().zip(&counts[1..])).filter(|it| *it.1 == 0) {
        let why = format!("the budget's rule `{pattern}` is the first match of no kernel");
        answer.cannot_tell(Waiver::Empty, why);
    }
    Ok(counts[usize::from(!budget.has_default)..].iter().sum())
}
