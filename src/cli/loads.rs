//! `cuxray loads`: which kernels each GPU can run.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::args::{Common, Format};
use super::devices::Devices;
use super::phrases::nothing_matches;
use super::pivot::pivot;
use super::run::Run;
use super::verdict::{Allowances, Doubts};
use super::{Outcome, tell};
use crate::arch::load::driver_branch;
use crate::queries::Call;
use crate::render::text;
use crate::units::counted;

const STATUSES: [&str; 6] = [
    "native",
    "jit",
    "driver_too_old",
    "stub",
    "not_guaranteed",
    "missing",
];

#[derive(clap::Args)]
#[command(
    after_help = "Example: cuxray loads vllm-*.whl --device H100,sm_103 --fail-on missing,jit"
)]
pub struct Args {
    /// Binaries, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// sm_103, 12.1, H100, all, or auto for this machine's; several give a matrix
    #[arg(
        long,
        short = 'd',
        value_name = "GPU",
        value_delimiter = ',',
        default_value = "auto"
    )]
    device: Vec<String>,
    /// The driver's version (580.65.06) or its CUDA version (13.0) [default: with auto, this machine's]
    #[arg(long, value_name = "VERSION")]
    driver: Option<String>,
    /// List every kernel, native ones too
    #[arg(long)]
    all: bool,
    /// Rows of kernels in a table, without --all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    top: u32,
    /// Exit with 1 if a kernel has one of these statuses
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = STATUSES)]
    fail_on: Vec<String>,
    #[command(flatten)]
    allowances: Allowances,
    #[command(flatten)]
    common: Common,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    let devices = Devices::named(&args.device)?;
    let names = devices.names();
    let driver = args.driver.take().or(devices.local_driver);
    let branch = driver
        .as_deref()
        .map(driver_branch)
        .transpose()
        .map_err(anyhow::Error::msg)?;
    if branch.is_none() && args.fail_on.iter().any(|status| status == "driver_too_old") {
        let why = "--fail-on driver_too_old needs --driver";
        ensure!(args.fail_on.len() > 1, why);
        tell("warning", why);
    }
    if !std::mem::take(&mut args.common.scope.arch).is_empty() {
        tell(
            "warning",
            "--arch is ignored: the driver chooses among all images",
        );
    }
    let mut run = Run::start_with_caps(&args.inputs, &args.common, Vec::new())?;
    let loads = Call::stock("loads")?
        .with("device", names.join(","))
        .with_optional("driver", branch);
    run.materialize("checked", &loads.with("all", true))?;
    let mut counts = run.objects(&Call::stock("loads/statuses")?)?;
    match run.format {
        Format::Table | Format::Markdown if counts.is_empty() && !run.shows_sql => {}
        Format::Table | Format::Markdown => write_report(&mut run, &args, &names, branch)?,
        _ => _ = run.stream(&Call::stock("loads/rows")?.with("all", args.all))?,
    }
    if run.shows_sql || args.fail_on.is_empty() {
        if counts.is_empty() && !run.shows_sql {
            tell("warning", nothing_matches(&run));
        }
        return run.finish();
    }
    let mut doubts = Doubts::new(args.allowances);
    if counts.is_empty() {
        doubts.empty(nothing_matches(&run));
    }
    doubts.unreadable(&run);
    counts.retain(|count| {
        args.fail_on
            .iter()
            .any(|status| status == text(count, "status"))
    });
    let outcome = doubts.finish(run, !counts.is_empty())?;
    for count in &counts {
        let kernels = counted(
            count["kernels"].as_u64().unwrap_or_default() as usize,
            "kernel",
        );
        tell(
            "failed",
            format_args!(
                "{} on {}: {kernels}",
                text(count, "status"),
                text(count, "device")
            ),
        );
    }
    Ok(outcome)
}

fn write_report(run: &mut Run, args: &Args, devices: &[String], driver: Option<u32>) -> Result<()> {
    let files = run.fetch(&Call::stock("loads/files")?)?;
    run.heading(&driver.map_or("Files".to_owned(), |branch| {
        format!("Files, with driver {branch}")
    }))?;
    run.write_rows(pivot(&files, &["path", "kernels"], devices)?)?;
    run.section("Why", &Call::stock("loads/reasons")?)?;

    let top = (!args.all).then_some(args.top);
    let kernels = Call::stock("loads/kernels")?
        .with("all", args.all)
        .with_optional("top", top);
    let kernels = run.fetch(&kernels)?;
    if kernels.is_empty() {
        return Ok(());
    }
    let has_many_files = files.len() > devices.len();
    let shown = [
        ("name", true),
        ("kernels", !args.all),
        ("file", has_many_files),
    ];
    let shown: Vec<_> = (shown
        .into_iter()
        .filter_map(|(name, is_shown)| is_shown.then_some(name)))
    .collect();
    let matrix = pivot(&kernels, &shown, devices)?;
    let is_cut = top == Some(matrix.len() as u32);
    run.heading("Kernels")?;
    run.write_rows(matrix)?;
    if is_cut {
        writeln!(run, "\nThe first {}; --all lists every kernel.", args.top)?;
    }
    Ok(())
}
