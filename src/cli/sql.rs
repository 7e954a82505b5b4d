//! `cuxray sql`, `cuxray run` and `cuxray demo`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::args::Common;
use super::output::refuse_clashes;
use super::params::Params;
use super::run;
use crate::answer::{Layout, Section, Verdict};
use crate::commands::Sql;
use crate::queries::Kind;

/// The binary of `cuxray demo`.
pub const EXAMPLE: &[u8] = include_bytes!("../../fixtures/containers/demo.fatbin");
const EXAMPLE_QUERY: &str = "select name, arch, regs, stack, spill_bytes from kernels order by spill_bytes desc, name, arch";
const AFTER_EXAMPLE: [&str; 2] = [
    "array_only has a stack but does not spill: a local array is no spill.",
    "Next: `cuxray report YOUR.so`, `cuxray schema`, or `cuxray demo \"YOUR SQL\"`.",
];

#[derive(clap::Args)]
pub struct DemoArgs {
    /// SQL of your own to try on the example
    query: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cuxray sql \"select name, arch, spill_bytes from kernels where spill_bytes > 0\" lib.so"
)]
pub struct SqlArgs {
    /// One or more statements; `cuxray schema` describes the tables
    #[arg(required_unless_present = "file", allow_hyphen_values = true)]
    query: Option<String>,
    /// Binaries, wheels, archives or folders [default: the current folder]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Read the statements from a file; - is standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(
    after_help = "Each parameter is a flag after the query's name, and `cuxray run NAME --help` lists them:\n  cuxray run register_cap lib.so --max-regs 168"
)]
pub struct RunArgs {
    /// A name from `cuxray queries`, or a .sql file
    #[arg(value_name = "NAME|FILE.sql")]
    query: String,
    /// Binaries, wheels, archives or folders [default: the current folder]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    common: Common,
}

pub fn sql(mut args: SqlArgs) -> Result<Verdict> {
    let mut sql = match (&args.file, args.query) {
        (Some(file), first_input) => {
            refuse_clashes(args.common.output.output.as_deref(), [file])?;
            args.inputs.splice(..0, first_input.map(PathBuf::from));
            Sql::read(file)?
        }
        (None, Some(text)) if text == "-" => Sql::read(Path::new(&text))?,
        (None, Some(text)) if Path::new(&text).exists() => {
            bail!("`{text}` is a file, but the query comes first; to run a file of SQL, use --file")
        }
        (None, text) => Sql::new(&text.unwrap_or_default())?,
    };
    sql.params = args.params.0;
    run::on_inputs(&sql, &args.inputs, &args.common)
}

pub fn named(mut args: RunArgs) -> Result<Verdict> {
    refuse_clashes(args.common.output.output.as_deref(), [&args.query])?;
    let mut sql = Sql::named(&args.query)?;
    args.common.scope.share_device(&args.params.0);
    sql.params = args.params.0;
    match (sql.query.kind, &args.inputs[..]) {
        (Kind::Diff, [old, new]) => run::on_sides(&sql, [old, new], &args.common),
        (Kind::Diff, _) if args.common.attach.is_empty() => {
            bail!("{} compares two inputs: give OLD and NEW", args.query)
        }
        _ => run::on_inputs(&sql, &args.inputs, &args.common),
    }
}

pub fn demo(DemoArgs { query, common }: DemoArgs) -> Result<Verdict> {
    let mut session = run::session(&[], &common)?;
    session.open_embedded("demo.fatbin", EXAMPLE)?;
    let sql = Sql::new(query.as_deref().unwrap_or(EXAMPLE_QUERY))?;
    run::run(&sql, session, &common, |answer| {
        if query.is_none() {
            let command = format!("$ cuxray sql \"{EXAMPLE_QUERY}\" demo.fatbin");
            answer
                .sections
                .insert(0, Section::text(Layout::Hint, [command]));
            answer
                .sections
                .push(Section::text(Layout::Hint, AFTER_EXAMPLE));
        }
        Ok(())
    })
}
