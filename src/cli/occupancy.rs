//! `cuxray occupancy`: how a launch would fill a GPU, with no binary.

use std::io::Write;

use anyhow::{Result, bail};

use super::args::{Common, Format, OutputArgs, grid_blocks};
use super::devices::Devices;
use super::run::Run;
use super::{Outcome, tell};
use crate::ingest::BlockShape;
use crate::queries::Call;
use crate::render::{Object, text};

#[derive(clap::Args)]
#[command(after_help = "Example: cuxray occupancy --arch sm_120 --regs 168 --threads 256 --sweep")]
pub struct Args {
    /// sm_120, 9.0, H100, auto for this machine's, or several side by side
    #[arg(
        long,
        short = 'a',
        visible_alias = "device",
        value_name = "GPU",
        value_delimiter = ',',
        default_value = "all"
    )]
    arch: Vec<String>,
    /// Registers per thread
    #[arg(long, value_name = "N")]
    regs: u32,
    /// The block shape
    #[arg(long, value_name = "X[,Y[,Z]]")]
    threads: BlockShape,
    /// Static plus dynamic shared memory per block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    smem: u32,
    /// Further shared memory per block, added to --smem
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    smem_dynamic: u32,
    /// Named barriers per block
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=16))]
    barriers: u32,
    /// The preferred shared-memory carve-out of an SM
    #[arg(long, value_name = "KB")]
    carveout: Option<u32>,
    /// Also try every block size
    #[arg(long)]
    sweep: bool,
    /// Also show the active SMs and waves of a grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = grid_blocks)]
    grid: Option<u64>,
    #[command(flatten)]
    output: OutputArgs,
    /// Print the SQL that would run, which also works in `cuxray sql`
    #[arg(long)]
    show_sql: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let devices = Devices::named(&args.arch)?.names();
    let (output, show_sql) = (args.output.clone(), args.show_sql);
    let mut run = Run::start(
        &[],
        &Common {
            output,
            show_sql,
            ..Common::default()
        },
    )?;
    let launches = Call::stock("occupancy")?
        .with("device", devices.join(","))
        .with("regs", args.regs)
        .with("threads", args.threads.threads())
        .with("smem", args.smem())
        .with("barriers", args.barriers)
        .with_optional("carveout", args.carveout);
    let sweep = Call::stock("occupancy/sweep")?;
    let grid = (args
        .grid
        .map(|blocks| Call::stock("occupancy/grid").map(|call| call.with("grid", blocks))))
    .transpose()?;
    run.materialize("launches", &launches)?;
    match (run.format, args.sweep.then_some(&sweep), &grid) {
        (Format::Table | Format::Markdown, sweep, grid) => {
            write_report(&mut run, &args, &devices, sweep, grid.as_ref())?
        }
        (Format::Json, sweep, grid) => write_document(&mut run, &args, sweep, grid.as_ref())?,
        (_, Some(_), Some(_)) => {
            bail!("flat rows show either --sweep or --grid; --json shows both")
        }
        (_, sweep, grid) => _ = run.stream(sweep.or(grid.as_ref()).unwrap_or(&launches))?,
    }
    run.finish()
}

impl Args {
    fn smem(&self) -> u32 {
        self.smem.saturating_add(self.smem_dynamic)
    }
}

fn write_report(
    run: &mut Run,
    args: &Args,
    devices: &[String],
    sweep: Option<&Call>,
    grid: Option<&Call>,
) -> Result<()> {
    let title = format!(
        "{} threads, {} registers each, {} shared bytes",
        args.threads.threads(),
        args.regs,
        args.smem()
    );
    run.section(&title, &Call::stock("occupancy/summary")?)?;
    let mut notes = run.objects(&Call::stock("occupancy/notes")?)?;
    notes.dedup_by(|a, b| a["note"] == b["note"]);
    for (index, row) in notes.iter().enumerate() {
        let gap = if index == 0 || run.format == Format::Markdown {
            "\n"
        } else {
            ""
        };
        writeln!(run, "{gap}Note: {}.", text(row, "note"))?;
    }
    let is_single = devices.len() == 1;
    if is_single {
        run.section("Limits", &Call::stock("occupancy/limits")?)?;
        run.section("Cliffs", &Call::stock("occupancy/cliffs")?)?;
    }
    if let Some(sweep) = sweep {
        run.materialize("sweep", sweep)?;
        let chart = if is_single {
            "occupancy/chart"
        } else {
            "occupancy/profiles"
        };
        run.section("Block sizes", &Call::stock(chart)?)?;
    }
    if let Some((grid, blocks)) = grid.zip(args.grid) {
        let rows = run.fetch(grid)?;
        if rows.is_empty() && !run.shows_sql {
            tell(
                "warning",
                "--grid needs a GPU whose SM count is in the `gpus` table",
            );
        } else {
            run.heading(&format!("A grid of {blocks} blocks"))?;
            run.write_rows(rows)?;
        }
    }
    Ok(())
}

/// One object for one GPU, and a list of them for several.
fn write_document(
    run: &mut Run,
    args: &Args,
    sweep: Option<&Call>,
    grid: Option<&Call>,
) -> Result<()> {
    let mut documents = run.objects(&Call::stock("occupancy/document")?)?;
    let mut lists = vec![("notes", run.objects(&Call::stock("occupancy/notes")?)?)];
    for (key, call) in [("sweep", sweep), ("grid", grid)] {
        if let Some(call) = call {
            lists.push((key, run.objects(call)?));
        }
    }
    for document in &mut documents {
        for (key, rows) in &lists {
            let own = rows
                .iter()
                .filter(|row| row["device"] == document["device"]);
            let item = |row: &Object| {
                let fields = row.clone().into_iter().filter(|(name, _)| name != "device");
                row.get("note").cloned().unwrap_or_else(|| fields.collect())
            };
            let list = own.map(item).collect();
            document.insert((*key).to_owned(), list);
        }
        (document["smem_static"], document["smem_dynamic"]) =
            (args.smem.into(), args.smem_dynamic.into());
        if let Some(limits) = document["limits"].as_object_mut() {
            limits.retain(|_, blocks| !blocks.is_null());
        }
    }
    match &documents[..] {
        [single] => run.write_json(single),
        several => run.write_json(&several),
    }
}
