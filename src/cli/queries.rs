//! `cuxray queries`.

use std::io::Write;

use anyhow::Result;

use super::args::OutputArgs;
use super::output::Output;
use super::run;
use crate::answer::{Answer, Verdict};
use crate::queries::{Query, stock_names};

#[derive(clap::Args)]
pub struct Args {
    /// The query to print. Save it, change it, and give it to `cuxray run`
    name: Option<String>,
    /// Also list the queries that the commands are made of
    #[arg(long, conflicts_with = "name")]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<Verdict> {
    let mut out = Output::open(args.output.output.as_deref())?;
    match &args.name {
        Some(name) => out.write_all(Query::stock(name)?.text.as_bytes())?,
        None => list(&mut out, &args.output, args.all)?,
    }
    out.commit()?;
    Ok(Verdict::Fine)
}

pub fn list(out: &mut Output, args: &OutputArgs, all: bool) -> Result<()> {
    run::write(&answer(None, all)?, args.format(), out.style(args), out)
}

/// The list as rows, or one query with its text.
pub fn answer(name: Option<&str>, all: bool) -> Result<Answer> {
    if let Some(Query { name, text, .. }) = name.map(Query::stock).transpose()? {
        return Ok(run::list(["query", "text"], &[[name, text]]));
    }
    let describe = |query: Query| {
        let params: Vec<_> = query.params.into_iter().map(|param| param.name).collect();
        [
            query.name,
            query.kind.name().to_owned(),
            query.summary,
            params.join(", "),
        ]
    };
    let stands_alone = |name: &&str| !name.contains('/') || name.starts_with("fleet/");
    let names = (stock_names().into_iter()).filter(|name| all || stands_alone(name));
    let rows = names.map(|name| Query::stock(name).map(describe));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    Ok(run::list(["query", "kind", "summary", "params"], &rows))
}
