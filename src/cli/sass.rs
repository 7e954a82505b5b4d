//! `cuxray sass`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::Outcome;
use super::args::{Common, Format};
use super::run::Run;
use crate::queries::Call;
use crate::render::{Listing, Sources};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cuxray sass lib.so --kernel rms_norm --arch sm_90")]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Show the text of source lines, from the files that -lineinfo recorded
    #[arg(long, short = 'S')]
    source: bool,
    /// As --source, with the files looked for under this folder
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    if let Some(root) = &args.source_root {
        ensure!(root.is_dir(), "{}: no such folder", root.display());
    }
    let (mut run, call) = (
        Run::start(&args.inputs, &args.common)?,
        Call::stock("sass")?,
    );
    let listed = match run.format {
        Format::Table => {
            let wants_source = args.source || args.source_root.is_some();
            let sources = wants_source.then(|| Sources::new(args.source_root));
            let mut listing = Listing::new(run.style, sources);
            run.each_batch(&call, |batch, out| listing.write(batch, out))?;
            listing.finish(&mut run)?
        }
        _ => run.stream(&call)?,
    };
    let outcome = run.finish()?;
    if listed == 0 && !args.common.show_sql && outcome == Outcome::Fine {
        bail!("no function with machine code for sm_70 or later matches; `cuxray ls` lists them");
    }
    Ok(outcome)
}
