//! `cuxray ls`.

use std::path::PathBuf;

use anyhow::Result;

use super::args::{Common, Format};
use super::phrases::nothing_matches;
use super::run::Run;
use super::{Outcome, document, tell};
use crate::queries::Call;

#[derive(clap::Args)]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    let kernels = Call::stock("ls/kernels")?;
    match run.format {
        Format::Json => document::write(&mut run, &args.inputs, &[])?,
        Format::Table | Format::Markdown => {
            let rows = run.fetch(&kernels)?;
            match rows.is_empty() && !run.shows_sql {
                true => tell("warning", nothing_matches(&run)),
                false => run.write_rows(rows.without_constant("path")?)?,
            }
        }
        _ => drop(run.stream(&kernels)?),
    }
    run.finish()
}
