//! `cuxray export`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::args::OutputArgs;
use super::output::{Output, refuse_clashes};
use super::progress::Progress;
use super::run::report_problems;
use super::{Outcome, listing, tell};
use crate::engine::Session;
use crate::export::Exporter;
use crate::ingest::Work;
use crate::queries::Argument;

#[derive(clap::Args)]
#[command(
    after_help = "Any number of exports may write to one folder at once. The folder is then an input like any other."
)]
pub struct Args {
    /// Binaries, wheels, archives or folders; each becomes one artifact
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The export to add them to
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    /// Describe the artifacts, as in package=vllm or build=2026-01-31
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<Argument>,
    /// Only these tables, or `all`. Naming just per-instruction tables, such as instructions or accesses, adds them to the usual ones
    #[arg(long, value_name = "TABLE", value_delimiter = ',', num_args = 1..)]
    tables: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut labels = BTreeMap::new();
    for Argument { name, value } in args.label {
        if labels.insert(name.clone(), value).is_some() {
            bail!("label `{name}` is given twice");
        }
    }
    let exporter = Exporter::new(&args.to, labels, &args.tables)?;
    let mut out = Output::open(args.output.output.as_deref())?;
    refuse_clashes(out.path(), &args.inputs)?;
    let work = Arc::<Work>::default();
    let progress = Progress::start(work.clone());
    let (mut outcome, mut rows) = (Outcome::Fine, Vec::new());
    for input in &args.inputs {
        let mut session = Session::new(work.clone(), None)?;
        match exporter.export(&mut session, input) {
            Ok(exported) => {
                let status = if exported.tables_written > 0 {
                    "exported"
                } else {
                    "unchanged"
                };
                rows.push([
                    input.display().to_string(),
                    status.to_owned(),
                    exported.key.to_string(),
                ]);
                outcome = outcome.max(report_problems(&session, |problem| problem.in_named_input));
            }
            Err(error) => {
                tell("error", error);
                outcome = Outcome::CouldNotTell;
            }
        }
    }
    drop(progress);
    if !rows.is_empty() {
        listing::write(&mut out, &args.output, ["path", "status", "key"], &rows)?;
    }
    out.commit()?;
    Ok(outcome)
}
