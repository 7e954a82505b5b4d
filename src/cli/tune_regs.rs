//! `cuxray tune-regs`: what each register cap costs in spills and gains in occupancy.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Outcome;
use super::args::{Common, Format};
use super::phrases::{nothing_matches, short};
use super::run::Run;
use crate::container::FileKind;
use crate::ingest::Inputs;
use crate::queries::Call;
use crate::render::{Object, objects, text};

#[derive(clap::Args)]
#[command(after_help = "Example: cuxray tune-regs kernel.ptx --threads 256")]
pub struct Args {
    /// A PTX file, as `nvcc -ptx` writes it
    ptx: PathBuf,
    /// The values of -maxrregcount to try, besides no cap
    #[arg(
        long,
        value_name = "N",
        value_delimiter = ',',
        default_value = "24,32,40,48,64,80,96,128,168,255"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(16..=255))]
    caps: Vec<u32>,
    #[command(flatten)]
    common: Common,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    args.caps.sort_unstable();
    args.caps.dedup();
    let caps = args.caps.iter().copied().map(Some).chain([None]).collect();
    let path = args.ptx.display();
    let mut run = Run::start_with_caps(std::slice::from_ref(&args.ptx), &args.common, caps)?;
    let is_ptx =
        |inputs: &Inputs| matches!(&inputs.files[..], [file] if file.kind == FileKind::Ptx);
    if !run.session.inputs().any(|inputs| is_ptx(inputs)) && !run.shows_sql {
        bail!("{path}: not a PTX file; `nvcc -ptx` writes one");
    }
    let trials = Call::stock("tune_regs/trials")?;
    let rows = run.fetch(&trials)?;
    if let Some(problem) = run.session.problems().first() {
        bail!("{problem}");
    }
    if rows.is_empty() && !run.shows_sql {
        bail!("{path}: {}", nothing_matches(&run));
    }
    let objects = objects(&rows.batches);
    let kernels: Vec<_> = objects
        .chunk_by(|a, b| (&a["mangled"], &a["arch"]) == (&b["mangled"], &b["arch"]))
        .collect();
    match run.format {
        Format::Table | Format::Markdown => write_frontiers(&mut run, &trials, &kernels)?,
        Format::Json => run.write_json(&document(&args, &kernels))?,
        _ => run.write_rows(rows)?,
    }
    run.finish()
}

fn write_frontiers(run: &mut Run, trials: &Call, kernels: &[&[Object]]) -> Result<()> {
    if run.shows_sql {
        return Ok(());
    }
    run.materialize("trials", trials)?;
    for first in kernels.iter().map(|trials| &trials[0]) {
        let text = |column| text(first, column);
        let name = short(text("name"));
        let threads = first["threads"]
            .as_u64()
            .map(|threads| format!(", {threads} threads"));
        let frontier = Call::stock("tune_regs/frontier")?
            .with("mangled", text("mangled"))
            .with("arch", text("arch"));
        let rows = run.fetch(&frontier)?;
        run.heading(&format!(
            "{name} ({}{})",
            text("arch"),
            threads.unwrap_or_default()
        ))?;
        run.write_rows(rows.without_unknown()?)?;
    }
    if kernels.iter().any(|trials| trials[0]["threads"].is_null()) {
        writeln!(
            run,
            "\nWith --threads the frontier goes by occupancy, and not by registers."
        )?;
    }
    Ok(())
}

fn document(args: &Args, kernels: &[&[Object]]) -> Value {
    let kernel = |trials: &&[Object]| {
        let row = |trial: &Object| {
            let shared = ["path", "arch", "name", "mangled", "threads"];
            let own = trial
                .clone()
                .into_iter()
                .filter(|(key, _)| !shared.contains(&key.as_str()));
            Value::from_iter(
                [("kernel".to_owned(), trial["mangled"].clone())]
                    .into_iter()
                    .chain(own),
            )
        };
        let first = &trials[0];
        json!({
            "kernel": first["mangled"], "demangled": first["name"], "arch": first["arch"], "threads": first["threads"],
            "rows": Value::from_iter(trials.iter().map(row)),
        })
    };
    json!({
        "schema": "cuxray.tune/1",
        "arch": kernels.first().map(|trials| &trials[0]["arch"]),
        "threads": args.common.scope.threads.map(|block| block.threads()),
        "kernels": Value::from_iter(kernels.iter().map(kernel)),
    })
}
