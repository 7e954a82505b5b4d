//! `cuxray diff` and `cuxray compare`.

pub mod compare;
mod json;
mod page;
mod report;
mod sass;
mod size;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Outcome;
use super::args::{Common, Format, offer};
use super::phrases::{and_more, nothing_matches, short, uncompiled};
use super::run::Run;
use super::verdict::{Allowances, Doubts};
use crate::queries::{Call, Query};
use crate::render::text;

/// What both commands take.
#[derive(clap::Args)]
pub struct Sides {
    /// A binary, wheel, archive or folder
    old: PathBuf,
    /// What it became
    new: PathBuf,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    allowances: Allowances,
}

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Html])))]
#[command(after_help = "Examples:\n  \
    cuxray diff old.so new.so --fail-on-regression\n  \
    cuxray diff old.cubin new.cubin --kernel gemm --sass\n  \
    cuxray diff k-1.0.whl k-1.1.whl --size")]
pub struct Args {
    /// Exit with 1 if any kernel changed, was renamed, came or went
    #[arg(long)]
    fail_on_change: bool,
    /// Exit with 1 if registers, stack, shared memory, spills or pressure rose, or occupancy fell
    #[arg(long)]
    fail_on_regression: bool,
    /// Show the instructions that changed
    #[arg(long, conflicts_with = "size")]
    sass: bool,
    /// Explain the change in size
    #[arg(long)]
    size: bool,
    /// Decode no instruction: leave out pressure, spills in loops and register names
    #[arg(long)]
    fast: bool,
    /// How many kernels each section lists; 0 for all. JSON and CSV always have all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    top: u32,
    #[command(flatten)]
    sides: Sides,
}

/// The row of `diff/summary`.
#[derive(Default, serde::Deserialize)]
struct Summary {
    matched: usize,
    identical: usize,
    changed: usize,
    reallocated: usize,
    renamed: usize,
    regressed: usize,
    added: usize,
    removed: usize,
}

impl Sides {
    fn open(&self) -> Result<Run> {
        Run::start_with_sides(&self.old, &self.new, &self.common)
    }
}

impl Args {
    fn top(&self) -> i64 {
        if self.top == 0 {
            i64::MAX
        } else {
            self.top.into()
        }
    }

    fn judges(&self) -> bool {
        self.fail_on_change || self.fail_on_regression
    }
}

/// The tables that the queries in `queries/diff/` share, each after those that it reads.
const TABLES: [(&str, &str); 6] = [
    ("diff_kernels", "diff/kernels"),
    ("diff_pairs", "diff/pairs"),
    ("diff_changes", "diff/changes"),
    ("diff_spill_sites", "diff/spill_sites"),
    ("diff_figures", "diff/figures"),
    ("diff_sizes", "diff/size"),
];

/// Makes those of the shared tables that a query needs. `old` and `new` must be attached.
pub fn prepare_for(run: &mut Run, query: &Query) -> Result<()> {
    let mut texts = vec![query.text.clone()];
    let mut needed = Vec::new();
    for (table, source) in TABLES.into_iter().rev() {
        let mut code = texts
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| !line.starts_with("--"));
        if code.any(|line| line.contains(table)) {
            let source = Query::stock(source)?;
            texts.push(source.text.clone());
            needed.push((table, Call::new(source)));
        }
    }
    (needed.iter().rev()).try_for_each(|(table, call)| run.materialize(table, call))
}

/// Makes `diff_kernels`, `diff_pairs` and `diff_changes`.
fn prepare(run: &mut Run, fast: bool) -> Result<()> {
    pair_kernels(run)?;
    run.materialize(
        "diff_changes",
        &Call::stock("diff/changes")?.with("fast", fast),
    )
}

fn pair_kernels(run: &mut Run) -> Result<()> {
    run.materialize("diff_kernels", &Call::stock("diff/kernels")?)?;
    run.materialize("diff_pairs", &Call::stock("diff/pairs")?)
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure!(
        !args.size || args.sides.common.output.format() != Format::Html,
        "--size has no HTML; use --format markdown, or `cuxray size -o FILE.html` on each side"
    );
    let mut run = args.sides.open()?;
    let mut doubts = Doubts::new(args.sides.allowances);
    if args.size {
        size::write(&mut run, &args, &mut doubts)?;
    }
    let mut found = false;
    if !args.size || args.judges() {
        prepare(&mut run, args.fast)?;
        let summary = run.objects(&Call::stock("diff/summary")?)?.pop();
        let summary: Summary = summary.map_or(Ok(Summary::default()), |row| {
            serde_json::from_value(row.into())
        })?;
        found = judge(&mut run, &args, &summary, &mut doubts)?;
        match run.format {
            _ if args.size => {}
            Format::Table | Format::Markdown => report::write(&mut run, &args, &summary)?,
            Format::Html => page::write(&mut run, &args)?,
            Format::Json => json::write(&mut run, &args, &summary)?,
            _ if args.sass => sass::write_rows(&mut run)?,
            _ => _ = run.stream(&Call::stock("diff/rows")?)?,
        }
    }
    if run.shows_sql {
        return run.finish();
    }
    doubts.unreadable(&run);
    doubts.finish(run, found)
}

/// Whether a `--fail-on-*` flag found something.
fn judge(run: &mut Run, args: &Args, summary: &Summary, doubts: &mut Doubts) -> Result<bool> {
    let unmatched = summary.added + summary.removed;
    let mut found = (args.fail_on_change && summary.changed + unmatched > 0)
        || (args.fail_on_regression && summary.regressed > 0);
    if args.fail_on_regression && !found && (summary.changed > 0 || run.shows_sql) {
        for callee in run.objects(&Call::stock("diff/callees")?)? {
            let (name, arch) = (short(text(&callee, "name")), text(&callee, "arch"));
            doubts.warn(format!(
                "the device function {name} ({arch}) spills more: {} → {} bytes",
                callee["old"], callee["new"]
            ));
            found = true;
        }
    }
    // Only a clean verdict rests on what could not be compared.
    let would_pass = args.judges() && !found;
    let is_empty = summary.matched + unmatched == 0;
    match uncompiled(&run.objects(&Call::stock("diff/uncompiled")?)?) {
        Some(why) if would_pass || is_empty => doubts.unknown(why),
        Some(why) => doubts.warn(why),
        // Files that hold only PTX are known to be the same if their bytes are.
        None if is_empty && !has_kernels(run)? => doubts.empty(nothing_matches(run)),
        None => {}
    }
    if would_pass && summary.matched == 0 && !is_empty {
        doubts.empty("no old kernel matches a new one".into());
    }
    if would_pass && args.fail_on_regression {
        let unknown = run.objects(&Call::stock("diff/unknown")?)?;
        if let Some(first) = unknown.first() {
            let (name, more) = (short(text(first, "name")), and_more(unknown.len()));
            doubts.unknown(format!(
                "the code changed, and there is no exact figure for the {} of {name}{more}",
                text(first, "metric")
            ));
        }
    }
    Ok(found)
}

/// Whether the filters leave any kernel, compiled or not.
fn has_kernels(run: &mut Run) -> Result<bool> {
    Ok(!run.fetch(&Call::stock("diff/any_kernel")?)?.is_empty())
}
