//! `cuxray report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::args::{Common, Format, grid_blocks, offer, positive};
use super::document::{self, group_by};
use super::page::{self, Builder};
use super::phrases::nothing_matches;
use super::run::Run;
use super::{Outcome, tell};
use crate::queries::Call;
use crate::render::Card;

/// How many kernels get a card, unless the user says.
const CARDS: u32 = 10;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Html])), after_help = "Examples:\n  cuxray report k.cubin --threads 256\n  cuxray report vllm-*.whl -o report.html")]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// How many kernels get a closer look, the worst first; JSON and CSV have all [default: 10, in HTML 40]
    #[arg(long, short = 'n', value_name = "N")]
    top: Option<u32>,
    /// Give every kernel a closer look
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// Leave out register pressure and memory accesses
    #[arg(long)]
    fast: bool,
    /// Say which toolkit and options built each kernel
    #[arg(long, short = 'v')]
    verbose: bool,
    /// Say how a grid of this many blocks fills the largest GPU of each kernel's architecture
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = grid_blocks)]
    grid: Option<u64>,
    /// The GPU's peak rate: with --peak-gbs, says what each kernel is bound by
    #[arg(long, value_name = "TFLOPS", value_parser = positive)]
    peak_tflops: Option<f64>,
    /// Its memory bandwidth
    #[arg(long, value_name = "GB/S", value_parser = positive)]
    peak_gbs: Option<f64>,
    /// In HTML, look for source files in this folder
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    match run.format {
        Format::Table | Format::Markdown => for_people(&mut run, &args)?,
        Format::Html => html(&mut run, &args)?,
        Format::Json => json(&mut run, &args)?,
        _ => drop(run.stream(&args.at_carveout("report/kernels")?.with("fast", args.fast))?),
    }
    run.finish()
}

impl Args {
    fn at_carveout(&self, query: &str) -> Result<Call> {
        Ok(Call::stock(query)?.with_optional("carveout", self.common.scope.carveout))
    }

    fn at_peaks(&self, query: &str) -> Result<Call> {
        Ok(Call::stock(query)?
            .with_optional("peak_tflops", self.peak_tflops)
            .with_optional("peak_gbs", self.peak_gbs))
    }

    fn grid(&self) -> Result<Option<Call>> {
        let call = Call::stock("report/grid")?;
        Ok(self.grid.map(|blocks| call.with("grid", blocks)))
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
    parts.extend(args.grid()?);
    if !args.fast {
        parts.push(Call::stock("report/json_pressure")?);
    }
    if !args.fast && run.has_tables(&["accesses"], "accesses and rooflines") {
        let block = args
            .common
            .scope
            .threads
            .map(|block| block.0.map(|axis| axis.to_string()));
        let block = block.map(|axes| axes.join(","));
        parts.push(Call::stock("report/json_access")?.with_optional("block", block));
        if run.has_tables(&["instructions"], "rooflines") {
            parts.push(args.at_peaks("report/json_roofline")?);
        }
    }
    document::write(run, &args.inputs, &parts)
}

fn html(run: &mut Run, args: &Args) -> Result<()> {
    let worst = Call::stock("page/worst")?.with_optional("top", args.top_or(page::DETAILED));
    let mut page = Builder::of_inputs(run, "report", &args.inputs);
    page.add_library(&worst, args.source_root.as_deref())?;
    page.add_stock("findings")?;
    page.write()
}

fn for_people(run: &mut Run, args: &Args) -> Result<()> {
    prepare(run, args.top_or(CARDS))?;
    let titles = run.objects(&Call::stock("report/titles")?.with("verbose", args.verbose))?;
    let total = titles.first().and_then(|title| title["total"].as_u64());
    if titles.is_empty() && args.top != Some(0) && !run.shows_sql {
        tell("warning", nothing_matches(run));
        return Ok(());
    }
    if total != Some(1) {
        run.section("Summary", &Call::stock("report/summary")?)?;
        run.section("Worst first", &Call::stock("report/worst")?)?;
    }
    run.narrow_to(&titles);
    let parts = [
        Some(Call::stock("report/resources")?),
        Some(args.at_carveout("report/occupancy")?),
        args.grid()?,
        Some(Call::stock("report/curves")?).filter(|_| !args.fast),
        Some(Call::stock("report/spills")?),
        Some(Call::stock("report/accesses")?).filter(|_| !args.fast),
        Some(args.at_peaks("report/roofline")?)
            .filter(|_| args.peak_tflops.or(args.peak_gbs).is_some()),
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
