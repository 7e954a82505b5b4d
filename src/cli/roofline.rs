//! `cuxray roofline`: for the kernels of a binary, or for a launch that is given in numbers.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use super::Outcome;
use super::args::{Common, Format, not_negative, positive};
use super::run::Run;
use crate::arch::{Device, Target};
use crate::queries::Call;
use crate::render::objects;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cuxray roofline lib.so --device H100\n  cuxray roofline --device A100 --bytes 2e8 --macs 7e10 --precision fp16 --datapath tensor"
)]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required_unless_present = "bytes")]
    inputs: Vec<PathBuf>,
    /// A product or an architecture [default: the largest GPU that each kernel is built for]
    #[arg(long, short = 'd', visible_alias = "cc", value_name = "GPU")]
    device: Option<Device>,
    /// The memory bandwidth, in place of the device's
    #[arg(long, value_name = "GB/S", value_parser = positive)]
    peak_gbs: Option<f64>,
    /// The peak rate, in place of the device's
    #[arg(long, value_name = "TFLOPS", value_parser = positive, conflicts_with = "bytes")]
    peak_tflops: Option<f64>,
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A launch, in place of inputs")]
struct Launch {
    /// Its traffic to and from DRAM
    #[arg(long, value_parser = positive, conflicts_with = "inputs")]
    bytes: Option<f64>,
    /// Its multiply-adds
    #[arg(long, value_parser = not_negative, requires = "bytes", conflicts_with = "inputs")]
    macs: Option<f64>,
    /// The type of their inputs
    #[arg(long, default_value = "int8", value_parser = ["int8", "fp16", "fp32", "fp64"], conflicts_with = "inputs")]
    precision: String,
    /// Where they run
    #[arg(long, default_value = "simt", value_parser = ["simt", "simt-int", "simt-fp", "tensor"], conflicts_with = "inputs")]
    datapath: String,
    /// Multiprocessors, in place of the device's
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "inputs")]
    sms: Option<u32>,
    /// Their clock, in place of the device's boost clock
    #[arg(long, value_name = "GHZ", value_parser = positive, conflicts_with = "inputs")]
    clock: Option<f64>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut run = Run::start(&args.inputs, &args.common)?;
    let gpu_arch = args.device.map(|device| Target::sass(device.limits.sm));
    let gpu = args.device.and_then(|device| device.gpu);
    let Some(bytes) = args.launch.bytes else {
        let call = Call::stock("roofline/kernels")?
            .with_optional("gpu", gpu.map(|gpu| gpu.name))
            .with_optional("gpu_arch", gpu_arch)
            .with_optional("peak_tflops", args.peak_tflops)
            .with_optional("peak_gbs", args.peak_gbs);
        run.stream(&call)?;
        return run.finish();
    };

    let Launch {
        macs,
        sms,
        clock,
        precision,
        datapath,
        ..
    } = args.launch;
    let Some(peak_gbs) = args.peak_gbs.or_else(|| gpu?.bandwidth_gbs) else {
        bail!("the memory bandwidth is not known: give --peak-gbs, or a product as --device");
    };
    let call = Call::stock("roofline/launch")?
        .with("bytes", bytes)
        .with_optional("macs", macs)
        .with("precision", &precision)
        .with("tensor", datapath == "tensor")
        .with_optional("gpu_arch", gpu_arch)
        .with_optional("sms", sms.or_else(|| gpu?.sm_count))
        .with_optional(
            "ghz",
            clock.or_else(|| Some(f64::from(gpu?.boost_mhz?) / 1e3)),
        )
        .with("peak_gbs", peak_gbs);
    let rows = run.fetch(&call)?;
    let times = objects(&rows.batches).pop().unwrap_or_default();
    if times.get("bound").is_some_and(Value::is_null) {
        bail!(
            "the {datapath} rate for {precision} is not known: --macs needs a product as --device, \
             or an architecture with --sms and --clock, that has this rate in `gpus`"
        );
    }
    if run.format == Format::Json {
        let schema = ("schema".to_owned(), "cuxray.roofline/1".into());
        run.write_json(&[schema].into_iter().chain(times).collect::<Map<_, _>>())?;
    } else {
        run.write_rows(rows)?;
    }
    run.finish()
}
