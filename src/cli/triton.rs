//! `cuxray triton`.

use std::env;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::Outcome;
use super::args::{Common, Format};
use super::run::Run;
use crate::queries::Call;

#[derive(clap::Args)]
pub struct Args {
    /// Cache folders or cubins [default: $TRITON_CACHE_DIR, else ~/.triton/cache]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// How many kernels a table lists, each with all its variants
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    top: u32,
    /// List every kernel
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// One row per kernel, with its variants counted
    #[arg(long)]
    group: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.inputs.is_empty() {
        args.inputs.push(default_cache()?);
    }
    let mut run = Run::start(&args.inputs, &args.common)?;
    let (variants, groups) = (
        Call::stock("triton/variants")?,
        Call::stock("triton/groups")?,
    );
    if !args.group && matches!(run.format, Format::Csv | Format::Jsonl) {
        run.stream(&variants)?;
        return run.finish();
    }
    run.materialize("triton_variants", &variants)?;
    run.materialize("triton_actions", &Call::stock("triton/actions")?)?;
    match run.format {
        Format::Json => document(&mut run, &groups)?,
        Format::Table | Format::Markdown => {
            let listing = match args.group {
                true => groups,
                false => Call::stock("triton/table")?,
            };
            for_people(&mut run, listing, (!args.all).then_some(args.top))?;
        }
        _ => drop(run.stream(&groups)?),
    }
    run.finish()
}

fn default_cache() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let home = || variable("TRITON_HOME").or_else(env::home_dir);
    variable("TRITON_CACHE_DIR")
        .or_else(|| Some(home()?.join(".triton/cache")))
        .context("there is no home folder; name the cache")
}

fn for_people(run: &mut Run, listing: Call, top: Option<u32>) -> Result<()> {
    let rows = run.fetch(&listing.with_optional("top", top))?;
    run.write_rows(rows.without_constant("arch")?)?;
    for totals in run.objects(&Call::stock("triton/summary")?)? {
        writeln!(
            run,
            "\nKernels: {}. Variants: {}. Spilling: {}.",
            totals["fusions"], totals["kernels"], totals["spilling_variants"]
        )?;
        if let Some(top) = top.filter(|&top| totals["fusions"].as_u64() > Some(top.into())) {
            writeln!(run, "The first {top} are listed; --all lists the rest.")?;
        }
    }
    Ok(())
}

fn document(run: &mut Run, groups: &Call) -> Result<()> {
    let kernels = run.objects(&Call::stock("triton/json_kernels")?)?;
    let groups = run.objects(groups)?;
    let summary = run.objects(&Call::stock("triton/summary")?)?.pop();
    let mut summary = summary.unwrap_or_default();
    summary.insert("skipped".into(), run.session.problems().len().into());
    run.write_json(&json!({
        "schema": "cuxray.triton/1",
        "kernels": kernels,
        "groups": groups,
        "summary": summary,
    }))
}
