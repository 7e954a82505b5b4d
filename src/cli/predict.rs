//! `cuxray solve` and `cuxray sched`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::args::{Common, Format};
use super::run::Run;
use crate::queries::Call;

#[derive(clap::Args)]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn solve(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    let rows = run.fetch(&Call::stock("solve")?)?;
    let is_for_people = matches!(run.format, Format::Table | Format::Markdown);
    if !is_for_people || !rows.is_empty() {
        run.write_rows(rows)?;
        return run.finish();
    }
    writeln!(run, "No bank conflict was found.")?;
    run.section(
        "These shared accesses could not be checked",
        &Call::stock("unchecked_shared")?,
    )?;
    run.finish()
}

pub fn sched(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    run.stream(&Call::stock("sched")?)?;
    run.finish()
}
