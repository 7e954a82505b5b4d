//! `cuxray report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::args::{Common, Format};
use super::document::{self, group_by};
use super::run::Run;
use crate::queries::Call;
use crate::render::Card;

/// How many kernels get a card, unless the user says.
const CARDS: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// How many kernels get a closer look, the worst first; JSON and CSV have all [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    top: Option<u32>,
    /// Give every kernel a closer look
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// Leave out register pressure
    #[arg(long)]
    fast: bool,
    /// Say which toolkit and options built each kernel
    #[arg(long, short = 'v')]
    verbose: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    match run.format {
        Format::Table | Format::Markdown => for_people(&mut run, &args)?,
        Format::Json => json(&mut run, &args)?,
        _ => drop(run.stream(&args.at_carveout("report/kernels")?.with("fast", args.fast))?),
    }
    run.finish()
}

impl Args {
    fn at_carveout(&self, query: &str) -> Result<Call> {
        Ok(Call::stock(query)?.with_optional("carveout", self.common.scope.carveout))
    }

    fn top_or(&self, default: u32) -> Option<u32> {
        (!self.all).then(|| self.top.unwrap_or(default))
    }
}

/// Keeps the tables that the other queries read.
fn prepare(run: &mut Run, top: Option<u32>) -> Result<()> {
    let ranked = Call::stock("report/ranked")?.with_optional("top", top);
    run.materialize("report_kernels", &ranked)?;
    run.materialize("report_spills", &Call::stock("report/spill_lines")?)
}

fn json(run: &mut Run, args: &Args) -> Result<()> {
    prepare(run, None)?;
    run.materialize("report_warnings", &Call::stock("report/warnings")?)?;
    let mut parts = vec![
        Call::stock("report/json_spills")?,
        args.at_carveout("report/json_occupancy")?,
        Call::stock("report/json_notes")?,
    ];
    if !args.fast {
        parts.push(Call::stock("report/json_pressure")?);
    }
    document::write(run, &args.inputs, &parts)
}

fn for_people(run: &mut Run, args: &Args) -> Result<()> {
    prepare(run, args.top_or(CARDS))?;
    let titles = run.objects(&Call::stock("report/titles")?.with("verbose", args.verbose))?;
    let total = titles.first().and_then(|title| title["total"].as_u64());
    if total != Some(1) {
        run.section("Summary", &Call::stock("report/summary")?)?;
        run.section("Worst first", &Call::stock("report/worst")?)?;
    }
    let parts = [
        Some(Call::stock("report/resources")?),
        Some(args.at_carveout("report/occupancy")?),
        Some(Call::stock("report/curves")?).filter(|_| !args.fast),
        Some(Call::stock("report/spills")?),
        Some(Call::stock("report/warnings")?),
    ];
    let mut lines = Vec::new();
    for part in parts.iter().flatten() {
        lines.extend(run.objects(part)?);
    }
    let mut lines = group_by("function_id", lines);
    for title in &titles {
        let lines = lines.remove(&title["function_id"]).unwrap_or_default();
        let card = Card::new(title, &lines);
        run.heading(&card.title(run.style))?;
        let text = match run.format {
            Format::Markdown => card.markdown(),
            _ => card.text(run.style),
        };
        run.write_all(text.as_bytes())?;
    }
    if let Some(total) = total.filter(|&total| total > titles.len() as u64) {
        let shown = titles.len();
        writeln!(
            run,
            "\n{shown} of {total} kernels. See others with --kernel, --top or --all."
        )?;
    }
    Ok(())
}
