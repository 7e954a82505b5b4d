//! `cuxray size`: where the bytes of a binary go.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use regex::Regex;
use serde_json::{Map, Value};

use super::Outcome;
use super::args::{Common, Format, offer};
use super::page::Builder;
use super::run::Run;
use crate::arch::Device;
use crate::engine::Rows;
use crate::queries::Call;
use crate::render::readable;
use crate::units::human_bytes;

const DEFAULT_TOP: u32 = 20;
/// Lists of waste come after the kernels, and would otherwise scroll them away.
const DEFAULT_TOP_OF_WASTE: u32 = 5;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Html])))]
#[command(after_help = "Example: cuxray size vllm-*.whl -g template -n 10")]
pub struct Args {
    /// Binaries, wheels, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Rows in each list; JSON is never cut [default: 20 functions, 5 of each kind of waste]
    #[arg(long, short = 'n', value_name = "N")]
    top: Option<u32>,
    /// As --kernel, but ignoring case
    #[arg(long, short = 'r', value_name = "REGEX", conflicts_with = "kernel")]
    filter: Option<Regex>,
    /// Rank by bytes in the file, by unpacked bytes, or by a resource
    #[arg(long, short = 's', default_value = "file", value_parser = ["file", "size", "regs", "stack", "smem"])]
    sort: String,
    /// With `template`, add up the instances of each template
    #[arg(long, short = 'g', default_value = "name", value_parser = ["name", "template"])]
    group: String,
    /// List functions by their symbols
    #[arg(long, conflicts_with = "group")]
    mangled: bool,
    /// Rank the functions of each target apart
    #[arg(long)]
    by_arch: bool,
    /// Add what dropping each target would save, and the same code under several names
    #[arg(long)]
    savings: bool,
    /// Show which images this GPU loads: sm_103, 12.1 or H100
    #[arg(long, short = 'd', value_name = "GPU")]
    device: Option<String>,
    /// As --stats
    #[arg(long, short = 'v')]
    verbose: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if let Some(device) = &args.device {
        device.parse::<Device>()?;
    }
    // The filter picks functions; in the scope, it would also hide the bytes that no function owns.
    let filter = (args.filter.as_ref().map(|pattern| format!("(?i){pattern}"))).or(args
        .common
        .scope
        .kernel
        .take()
        .as_ref()
        .map(Regex::to_string));
    args.common.stats |= args.verbose;
    let label = if args.mangled { "mangled" } else { &args.group };
    let mut run = Run::start_with_caps(&args.inputs, &args.common, Vec::new())?;
    if run.format == Format::Html {
        let mut page = Builder::of_inputs(&mut run, "size", &args.inputs);
        page.add(
            "sizes",
            &Call::stock("page/sizes")?.with_optional("filter", filter),
        )?;
        page.write()?;
        return run.finish();
    }
    let functions = (stock("functions")?.with("label", label))
        .with("reads_code", args.savings || run.format == Format::Json)
        .with_optional("filter", filter);
    run.materialize("size_files", &stock("files")?)?;
    run.materialize("size_images", &stock("images")?)?;
    run.materialize("size_functions", &functions)?;
    if matches!(run.format, Format::Jsonl | Format::Csv) {
        let rows = stock("rows")?.with("sort", &args.sort);
        run.stream(&rows.with_optional("top", args.top))?;
        return run.finish();
    }
    run.materialize("size_components", &stock("components")?)?;
    match run.format {
        Format::Json => write_document(&mut run, &args)?,
        _ => write_report(&mut run, &args)?,
    }
    run.finish()
}

impl Args {
    fn has_some_archs(&self) -> bool {
        !self.common.scope.arch.is_empty()
    }

    fn of_archs(&self, query: &str) -> Result<Call> {
        Ok(stock(query)?.with("some_archs", self.has_some_archs()))
    }
}

fn stock(name: &str) -> Result<Call> {
    Ok(Call::stock(&format!("size/{name}"))?)
}

/// One table of the report.
enum Section {
    Plain(&'static str),
    Functions,
    /// Its first rows, under the total of all.
    Waste(&'static str),
}

fn write_report(run: &mut Run, args: &Args) -> Result<()> {
    use Section::{Functions, Plain, Waste};
    let top = args.top.unwrap_or(DEFAULT_TOP);
    let kernels = (stock("kernels")?.with("top", top))
        .with("sort", &args.sort)
        .with("by_arch", args.by_arch);
    let mut sections = vec![
        (Plain("Composition"), args.of_archs("composition")?),
        (Plain("Libraries"), stock("libraries")?.with("top", top)),
        (Plain("Device bytes"), args.of_archs("categories")?),
        (Functions, kernels),
        (
            Waste("Compiled in several translation units"),
            stock("duplicates")?,
        ),
    ];
    if args.savings {
        let identical = stock("identical")?;
        sections.push((Waste("The same code under several names"), identical));
    }
    // What a kernel falls back on may be a target that `--arch` hides.
    if args.savings && !args.has_some_archs() {
        sections.push((Plain("If a target were dropped"), stock("savings")?));
    }
    let (sections, calls): (Vec<_>, Vec<_>) = sections.into_iter().unzip();
    for (section, rows) in sections.into_iter().zip(run.fetch_together(&calls)?) {
        match section {
            Plain(title) => write_section(run, title, rows)?,
            Functions => write_functions(run, args, rows)?,
            Waste(title) => write_waste(
                run,
                title,
                rows,
                args.top.unwrap_or(DEFAULT_TOP_OF_WASTE) as usize,
            )?,
        }
    }
    if let Some(device) = &args.device {
        let rows = run.fetch(&stock("loaded")?.with("device", device))?;
        write_section(run, &format!("What {device} loads"), rows)?;
    }
    if !args.savings && run.format == Format::Table {
        let more = "what dropping a target would save, and the same code under several names";
        writeln!(run, "\n--savings adds {more}.")?;
    }
    Ok(())
}

fn write_functions(run: &mut Run, args: &Args, mut rows: Rows) -> Result<()> {
    if !args.by_arch {
        rows = rows.without_constant("arch")?;
    }
    let title = match args.sort.as_str() {
        "file" | "size" => "Largest functions".to_owned(),
        resource => format!("Functions by {resource}"),
    };
    write_section(run, &title, rows)
}

fn write_section(run: &mut Run, title: &str, rows: Rows) -> Result<()> {
    let batches: Vec<_> = rows
        .batches
        .iter()
        .map(readable)
        .collect::<Result<_, _>>()?;
    if let Some(first) = batches.iter().find(|batch| batch.num_rows() > 0) {
        let schema = first.schema();
        run.heading(title)?;
        run.write_rows(Rows { schema, batches })?;
    }
    Ok(())
}

fn write_waste(run: &mut Run, title: &str, mut rows: Rows, top: usize) -> Result<()> {
    let columns =
        (rows.batches.iter()).filter_map(|batch| batch.column_by_name("wasted_file_size"));
    let total = columns.flat_map(|column| column.as_primitive::<Int64Type>().iter().flatten());
    let title = format!("{title}: {} wasted", human_bytes(total.sum()));
    let (count, mut room) = (rows.len(), top);
    for batch in &mut rows.batches {
        *batch = batch.slice(0, room.min(batch.num_rows()));
        room -= batch.num_rows();
    }
    write_section(run, &title, rows)?;
    if (1..count).contains(&top) {
        let gap = if run.format == Format::Markdown {
            "\n"
        } else {
            ""
        };
        writeln!(run, "{gap}… and {} more", count - top)?;
    }
    Ok(())
}

/// cubloaty's document, and our own lists after it.
fn write_document(run: &mut Run, args: &Args) -> Result<()> {
    let mut document = run.objects(&stock("totals")?)?.pop().unwrap_or_default();
    let by_arch = |mut row: Map<String, Value>| {
        let arch = row.shift_remove("arch")?.as_str()?.to_owned();
        Some((arch, Value::Object(row)))
    };
    let architectures = run.objects(&stock("architectures")?)?.into_iter();
    let architectures = architectures.filter_map(by_arch).collect();
    document.insert("architectures".into(), Value::Object(architectures));
    let mut lists = vec![
        ("components", stock("json_components")?),
        ("categories", args.of_archs("categories")?),
        ("kernels", stock("json_kernels")?.with("sort", &args.sort)),
        ("duplicates", stock("duplicates")?),
        ("identical", stock("identical")?),
        ("libraries", stock("libraries")?),
    ];
    if !args.has_some_archs() {
        lists.push(("savings", stock("savings")?));
    }
    if let Some(device) = &args.device {
        lists.push(("loaded", stock("loaded")?.with("device", device)));
    }
    for (key, call) in lists {
        document.insert(key.into(), run.objects(&call)?.into());
    }
    run.write_json(&document)
}
