//! `cuxray sched`.

use std::path::PathBuf;

use anyhow::Result;

use super::args::{Common, Format};
use super::run::Run;
use super::{Outcome, document};
use crate::queries::Call;

#[derive(clap::Args)]
#[command(after_help = "Example: cuxray sched lib.so --kernel gemm --arch sm_90")]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Accepted for the sake of scripts; every architecture gets an estimate
    #[arg(long, hide = true)]
    allow_unverified_arch: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    run.require_code(false)?;
    match run.format {
        Format::Json => {
            run.materialize("sched_stalls", &Call::stock("sched/stalls")?)?;
            document::write_results(&mut run, "cuxray.sched/1", "sched/json_results")?;
        }
        Format::Table | Format::Markdown => {
            let rows = run.fetch(&Call::stock("sched")?)?;
            run.write_rows(rows.without_constant("path")?)?;
        }
        _ => _ = run.stream(&Call::stock("sched")?)?,
    }
    run.finish()
}
