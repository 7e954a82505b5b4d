//! `cuxray demo`: the main job, on a library that is part of the program.

use std::io::Write;

use anyhow::Result;

use super::Outcome;
use super::args::{Common, Format};
use super::run::Run;
use crate::queries::{Call, Query};

const EXAMPLE: &[u8] = include_bytes!("../../fixtures/containers/demo.fatbin");
const QUERY: &str = "select name, arch, regs, stack, spill_bytes from kernels order by spill_bytes desc, name, arch";

#[derive(clap::Args)]
pub struct Args {
    /// SQL of your own to try on the example
    query: Option<String>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&[], &args.common)?;
    run.session.reopen_embedded("demo.fatbin", EXAMPLE)?;
    let is_tour = args.query.is_none() && run.format == Format::Table;
    if is_tour {
        writeln!(run, "$ cuxray sql \"{QUERY}\" demo.fatbin\n")?;
    }
    run.stream(&Call::new(Query::parse(
        "",
        args.query.as_deref().unwrap_or(QUERY),
    )?))?;
    if is_tour {
        writeln!(
            run,
            "\narray_only has a stack but does not spill: a local array is no spill."
        )?;
        writeln!(
            run,
            "Next: `cuxray report YOUR.so`, `cuxray schema`, or `cuxray demo \"YOUR SQL\"`."
        )?;
    }
    run.finish()
}
