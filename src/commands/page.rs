//! The datasets of the HTML page, which are the queries in `queries/page/`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::phrases::nothing_matches;
use super::plan::{Context, Plan, stock};
use crate::answer::{Answer, Layout, Level};
use crate::dataset::name_of_input;
use crate::engine::Scope;
use crate::schema::MAIN;

/// How many kernels get a page of their own, unless the user says.
pub const DETAILED: u32 = 40;

pub fn add(plan: &mut Plan, datasets: &[&str]) -> Result<()> {
    (datasets.iter()).try_for_each(|name| {
        plan.add(name, Layout::Dataset, stock(&format!("page/{name}")))
            .map(drop)
    })
}

/// Records the inputs and the flags, of which the page makes its title and the commands that it offers.
pub fn describe_call(plan: &mut Plan) {
    let inputs = plan.call.connection.paths().remove(MAIN);
    let names = Vec::from_iter(inputs.iter().flatten().map(|input| name_of_input(input)));
    let flags = flags(&plan.call.connection.scope());
    (plan.answer.facts).extend([
        ("title".into(), names.join(", ").into()),
        ("flags".into(), flags.into()),
    ]);
}

/// Records a flag of the command's own.
pub fn add_flag(plan: &mut Plan, name: &str, value: impl ToString) {
    let flags = plan.answer.facts.get_mut("flags");
    if let Some(flags) = flags.and_then(|it| it.as_array_mut()) {
        flags.push(flag(name, value.to_string()).into());
    }
}

fn flag(name: &str, value: String) -> Vec<String> {
    vec![format!("--{}", name.replace('_', "-")), value]
}

fn flags(scope: &Scope) -> Vec<Vec<String>> {
    let settings = scope.settings().filter_map(|(name, value)| match name {
        "functions" | "variants" | "rules" => None,
        "flags" => Some(flag("flag", value)),
        _ => Some(flag(name, value)),
    });
    let rules = (scope.rules.iter()).map(|path| flag("rules", path.display().to_string()));
    settings.chain(rules).collect()
}

/// `filter` is a regex for the functions to list.
pub fn plan_sizes(plan: &mut Plan, filter: Option<String>) -> Result<()> {
    let some_archs = !plan.call.connection.scope().archs.is_empty();
    let sizes =
        (stock("page/sizes").with_optional("filter", filter)).with("some_archs", some_archs);
    plan.add("sizes", Layout::Dataset, sizes)?;
    let totals = stock("page/size_totals").with("some_archs", some_archs);
    plan.add("size_totals", Layout::Dataset, totals).map(drop)
}

/// Adds the views of the whole library, then those of its kernels.
pub fn plan_library(plan: &mut Plan, source_root: Option<PathBuf>) -> Result<()> {
    describe_call(plan);
    plan_sizes(plan, None)?;
    add(plan, &["loads"])?;
    plan_kernels(plan, source_root.as_deref())?;
    let has_grid = plan.call.connection.scope().launch.grid.is_some();
    if has_grid && plan.has_tables(&["estimates"], "estimated times") {
        plan_estimates(plan)?;
    }
    Ok(())
}

/// Lists the kernels, then narrows the call to those that `page_kernels` marks with `is_shown` and adds their pages.
pub fn plan_kernels(plan: &mut Plan, source_root: Option<&Path>) -> Result<()> {
    let is_measured = plan.call.connection.has_launches(MAIN);
    if is_measured {
        add(plan, &["hot", "timeline", "launch_findings"])?;
    }
    super::measured::narrow(plan)?;
    add(
        plan,
        &["kernels", "gpus", "targets", "fits", "sweeps", "cliffs"],
    )?;
    let shown = "select function_id from page_kernels where is_shown";
    if is_measured {
        add(plan, &["callees"])?;
        plan.narrow(&format!(
            "{shown} union all select unnest(callee_ids) from hot_kernels where function_id in ({shown})"
        ))?;
    } else {
        plan.narrow(shown)?;
    }
    plan.add("warnings", Layout::Dataset, stock("report/warnings"))?;
    add(
        plan,
        &["code", "loops", "mix", "accesses", "rooflines", "diagnoses"],
    )?;
    if is_measured && !plan.call.connection.lacks("samples") {
        add(plan, &["samples"])?;
    }
    // A page is passed around, and its binary may be a stranger's: only the user picks its files.
    // The sources inside a report are part of the input.
    if source_root.is_some() || is_measured {
        plan.data("source_lines", stock("page/source_lines"))?;
    }
    if let Some(root) = source_root {
        add_flag(plan, "source-root", root.display());
        plan.answer.source_root = Some(root.to_owned());
    }
    Ok(())
}

/// It comes after `plan_kernels`.
pub fn plan_estimates(plan: &mut Plan) -> Result<()> {
    add(plan, &["estimates", "executions"])
}

/// Whether a dataset has no rows.
pub fn lacks(answer: &Answer, dataset: &str) -> bool {
    (answer.section(dataset)).is_none_or(|it| it.rows.is_empty())
}

/// Says so if the page of a library lists no kernel.
pub fn conclude(answer: &mut Answer, call: &Context) {
    if lacks(answer, "kernels") && lacks(answer, "hot") {
        answer.tell(Level::Warning, nothing_matches(call));
    }
}
