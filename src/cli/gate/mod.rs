//! `cuxray gate`.

mod check;
mod report;
mod rules;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Outcome;
use super::args::{Common, Format, offer, sarif_root};
use super::output::{Output, refuse_clashes};
use super::run::Run;
use super::verdict::Allowances;
use crate::gate::Baseline;
use check::Checked;
use report::Report;
use rules::{RuleArgs, Rules};

#[derive(clap::Args)]
#[command(
    mut_arg("format", offer(&[Format::Sarif, Format::Junit])),
    override_usage = "cuxray gate [OPTIONS] <INPUT>... <EXPR | --sql FILE | --budget FILE | --stock NAME>",
    after_help = "Examples:\n  \
        cuxray gate lib.so \"spill_instrs==0, regs<=168, occupancy(threads=256)>=25\"\n  \
        cuxray gate build/ --stock no_spills_in_loops --baseline accepted.json"
)]
pub struct Args {
    /// Binaries, wheels, archives or folders, and then clauses such as "regs<=168, spill_bytes==0"
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
    /// A file of accepted violations; only new or worse ones fail
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept the present violations, and write them to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Also write a SARIF log, for code scanning
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    sarif: Option<PathBuf>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,
    /// Also write Markdown, for a pull request
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    markdown: Option<PathBuf>,
    /// Give source files relative to this folder [default: the current one]
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    source_root: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    allowances: Allowances,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    anyhow::ensure!(
        args.common.output.format() != Format::Html,
        "a gate has no HTML; choose a --format"
    );
    let rules = Rules::read(&args.rules, &mut args.inputs, &mut args.common.scope)?;
    let baseline = (args.baseline.as_deref())
        .map(|path| read_baseline(path, args.update_baseline))
        .transpose()?;
    let copies = [
        (Format::Sarif, &args.sarif),
        (Format::Junit, &args.junit),
        (Format::Markdown, &args.markdown),
    ];
    let copies: Vec<_> = copies
        .into_iter()
        .filter_map(|(format, path)| Some((format, path.as_deref()?)))
        .collect();
    let written = copies
        .iter()
        .map(|&(_, path)| path)
        .chain(args.common.output.output.as_deref());
    let read = args.inputs.iter().chain(&rules.files).cloned();
    refuse_clashes(
        written.chain(args.baseline.as_deref()),
        read.chain(args.common.further_inputs()),
    )?;

    let mut run = Run::start(&args.inputs, &args.common)?;
    let mut checked = Checked::run(&mut run, &args.inputs, &rules, args.allowances)?;
    if run.shows_sql {
        return run.finish();
    }
    let mut note = None;
    if let (Some(path), Some(mut baseline)) = (&args.baseline, baseline) {
        // An incomplete run would drop what it did not see.
        if args.update_baseline && checked.doubts.errors.is_empty() {
            update_baseline(&mut baseline, path, &checked, &run)?;
            note = Some(format!("Wrote {}.", path.display()));
        }
        baseline.retain(checked.covers(&run));
        if let stale @ 1.. = baseline.apply(&mut checked.violations) {
            note = Some(format!(
                "The baseline has {stale} that no longer occur; --update-baseline drops them."
            ));
        }
    }

    let source_root = sarif_root(args.source_root.as_deref())?;
    let report = Report::new(&rules, &checked, note, &source_root);
    for (format, path) in copies {
        let mut out = Output::open(Some(path))?;
        out.write_all(&report.render(format, Default::default())?)?;
        out.commit()?;
    }
    let rendered = report.render(run.format, run.style)?;
    run.write_all(&rendered)?;
    if run.format != Format::Table || args.common.output.output.is_some() {
        super::tell("gate", report.verdict());
    }
    let failed = checked.violations.iter().any(|violation| violation.fails());
    checked.doubts.finish(run, failed)
}

fn read_baseline(path: &Path, may_be_new: bool) -> Result<Baseline> {
    match path.exists() {
        true => {
            Baseline::parse(&crate::text::read(path)?).with_context(|| path.display().to_string())
        }
        false if may_be_new => Ok(Baseline::default()),
        false => anyhow::bail!(
            "{}: no such baseline; --update-baseline writes one",
            path.display()
        ),
    }
}

fn update_baseline(
    baseline: &mut Baseline,
    path: &Path,
    checked: &Checked,
    run: &Run,
) -> Result<()> {
    let covers = checked.covers(run);
    baseline.retain(|kernel, arch| !covers(kernel, arch));
    baseline.accept(&checked.violations);
    let mut out = Output::open(Some(path))?;
    out.write_all(baseline.to_json()?.as_bytes())?;
    out.commit()
}
