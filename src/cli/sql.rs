//! `cuxray sql` and `cuxray run`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Outcome;
use super::args::Common;
use super::output::refuse_clashes;
use super::params::Params;
use super::run::Run;
use crate::queries::{Kind, Query, quote};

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

pub fn sql(mut args: SqlArgs) -> Result<Outcome> {
    let query = match (&args.file, args.query) {
        (Some(file), first_input) => {
            refuse_clashes(args.common.output.output.as_deref(), [file])?;
            args.inputs.splice(..0, first_input.map(PathBuf::from));
            Query::read(file)?
        }
        (None, Some(text)) if Path::new(&text).exists() => {
            bail!("`{text}` is a file, but the query comes first; to run a file of SQL, use --file")
        }
        (None, text) => Query::parse("", &text.unwrap_or_default())?,
    };
    let mut run = Run::start(&args.inputs, &args.common)?;
    run.stream(&args.params.call(query, &args.common.scope.scope()))?;
    run.finish()
}

pub fn run(args: RunArgs) -> Result<Outcome> {
    refuse_clashes(args.common.output.output.as_deref(), [&args.query])?;
    let call = (args.params).call(Query::find(&args.query)?, &args.common.scope.scope());
    call.sql()?;
    let mut run = match (call.query.kind, &args.inputs[..]) {
        (Kind::Diff, [old, new]) => Run::start_with_sides(old, new, &args.common)?,
        (Kind::Diff, _) if args.common.attach.is_empty() => {
            bail!("{} compares two inputs: give OLD and NEW", args.query)
        }
        _ => Run::start(&args.inputs, &args.common)?,
    };
    if call.query.kind == Kind::Diff {
        super::diff::prepare_for(&mut run, &call.query)?;
    }
    if call.query.kind == Kind::Fleet && call.query.takes("build") && !run.shows_sql {
        require_builds(&mut run, &args.params)?;
    }
    run.stream(&call)?;
    run.finish()
}

/// A query over builds that finds none would look like an all-clear.
fn require_builds(run: &mut Run, params: &Params) -> Result<()> {
    let given = params.0.iter().rfind(|param| param.name == "build");
    let label = given.map_or("build", |param| &param.value);
    let labelled = format!(
        "select 1 from labels where label = {} limit 1",
        quote(label)
    );
    if run.session.query(&labelled)?.is_empty() {
        bail!("no artifact has the label `{label}`; give it with `export --label {label}=...`");
    }
    Ok(())
}
