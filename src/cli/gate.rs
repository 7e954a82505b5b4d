//! `cuxray gate`: its clauses among the inputs, and its further reports.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::args::{Common, Format, offer};
use super::gate_failure::{rewrite_reports, write_report};
use super::output::{refuse_clashes, refuse_data_files};
use super::params::Params;
use super::progress::tell;
use super::run;
use crate::answer::Verdict;
use crate::commands::Gate;
use crate::files::sql_files;
use crate::render;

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
    params: Params,
    #[command(flatten)]
    gate: Gate,
    /// Also write a SARIF log, for code scanning
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    sarif: Option<PathBuf>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    junit: Option<PathBuf>,
    /// Also write Markdown, for a pull request
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    markdown: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args, words: &[OsString]) -> Result<Verdict> {
    check(args).inspect_err(|error| rewrite_reports(words, &format!("{error:#}")))
}

fn check(args: Args) -> Result<Verdict> {
    let Args {
        mut inputs,
        mut gate,
        mut common,
        ..
    } = args;
    common.scope.share_device(&args.params.0);
    let (format, output) = (common.output.format(), common.output.output.as_deref());
    anyhow::ensure!(
        format != Format::Html,
        "a gate has no HTML; choose a --format"
    );
    let has_other = !gate.sql.is_empty() || !gate.stock.is_empty() || gate.budget.is_some();
    let count = inputs.len();
    let is_clauses = |last: &mut PathBuf| {
        count > 1
            && !last.exists()
            && (!has_other || last.to_string_lossy().contains(['<', '>', '=']))
    };
    gate.clauses = inputs.pop_if(is_clauses).map(|it| it.display().to_string());
    gate.params = args.params.0;
    let copies = [
        (Format::Sarif, &args.sarif),
        (Format::Junit, &args.junit),
        (Format::Markdown, &args.markdown),
    ];
    let copies = copies
        .into_iter()
        .filter_map(|(format, path)| Some((format, path.as_deref()?)));
    let rules = gate.sql.iter().flat_map(|root| sql_files(root)).flatten();
    refuse_clashes(
        (copies.clone().map(|(_, path)| path))
            .chain(output)
            .chain(gate.baseline.as_deref()),
        (inputs.iter().chain(&gate.budget).cloned())
            .chain(rules)
            .chain(common.further_inputs()),
    )?;
    run::run(&gate, run::session(&inputs, &common)?, &common, |answer| {
        refuse_data_files(copies.clone().map(|(_, path)| path), answer)?;
        for (format, path) in copies {
            write_report(answer, format, path)?;
        }
        if format != Format::Table || output.is_some() {
            tell("gate", render::gate_verdict(answer));
        }
        Ok(())
    })
}
