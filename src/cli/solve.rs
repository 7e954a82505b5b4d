//! `cuxray solve`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::args::{Common, Format};
use super::run::Run;
use super::{Outcome, document};
use crate::queries::Call;

#[derive(clap::Args)]
#[command(after_help = "Example: cuxray solve transpose.cubin --threads 32,8")]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    run.require_code(false)?;
    match run.format {
        Format::Json => {
            run.materialize("solve_layouts", &Call::stock("solve/layouts")?)?;
            document::write_results(&mut run, "cuxray.solve/1", "solve/json_results")?;
        }
        Format::Table | Format::Markdown => for_people(&mut run)?,
        _ => _ = run.stream(&Call::stock("solve")?)?,
    }
    run.finish()
}

fn for_people(run: &mut Run) -> Result<()> {
    let rows = run.fetch(&Call::stock("solve")?)?;
    if !rows.is_empty() {
        return run.write_rows(rows.without_constant("path")?);
    }
    writeln!(run, "No bank conflict was found.")?;
    run.section(
        "These shared accesses could not be checked",
        &Call::stock("unchecked_shared")?,
    )
}
