//! `cuxray advise` and `cuxray survey`: the `findings`, ranked by function.

mod finding;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};

use super::Outcome;
use super::args::{Common, Format, offer, sarif_root};
use super::page::{self, Builder};
use super::run::Run;
use crate::queries::Call;
use crate::render::Sarif;
use crate::rules;
use finding::Finding;

/// How many functions a person is shown unasked. Programs get all.
const FIRST_SCREEN: u32 = 10;
const SURVEY_LINES: u32 = 30;

#[derive(clap::Args)]
#[command(
    mut_arg("format", offer(&[Format::Editor, Format::Sarif, Format::Html])),
    after_help = "Examples:\n  cuxray advise k.cubin --threads 32,8\n  cuxray advise build/ -f editor --rules my-rules/"
)]
pub struct Args {
    #[command(flatten)]
    ranking: Ranking,
    /// In SARIF, give source files relative to this folder; in HTML, look for them there
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    /// Accepted for the sake of scripts; no rule depends on them
    #[arg(long, hide = true, aliases = ["peak-tflops", "peak-gbs"])]
    grid: Vec<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct SurveyArgs {
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Ranking {
    /// Binaries, wheels, archives or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// How many kernels to list [default: a screenful as a table, else all]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// List every kernel, and every instance of a template
    #[arg(long)]
    all: bool,
    /// Rank by time: a JSON object that maps regexes over kernel names to their shares of the run time
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Ranking {
    fn is_folded(&self, run: &Run) -> bool {
        matches!(run.format, Format::Table | Format::Markdown) && !self.all
    }

    fn call(&self, run: &Run, screenful: u32) -> Result<Call> {
        let is_folded = self.is_folded(run);
        let profile = |path| read_profile(path).with_context(|| path.display().to_string());
        Ok(Call::stock("advise/findings")?
            .with_optional("top", self.top.or(is_folded.then_some(screenful)))
            .with("fold", is_folded)
            .with_optional("profile", self.profile.as_deref().map(profile).transpose()?))
    }
}

pub fn advise(args: Args) -> Result<Outcome> {
    let mut run = start(&args.ranking, &args.common)?;
    let call = args.ranking.call(&run, FIRST_SCREEN)?;
    match run.format {
        Format::Table | Format::Markdown => {
            let (findings, is_folded) = (
                Finding::fetch(&mut run, &call)?,
                args.ranking.is_folded(&run),
            );
            text::for_people(&mut run, &findings, is_folded)?;
        }
        Format::Editor => {
            let findings = Finding::fetch(&mut run, &call)?;
            text::for_editors(&mut run, &findings)?;
        }
        Format::Html => write_page(&mut run, &args, call)?,
        Format::Sarif => write_sarif(&mut run, &call, args.source_root.as_deref())?,
        Format::Json => write_document(&mut run, &call, "cuxray.advise/1", "results")?,
        _ => drop(run.stream(&call)?),
    }
    run.finish()
}

pub fn survey(args: SurveyArgs) -> Result<Outcome> {
    let mut run = start(&args.ranking, &args.common)?;
    let call = args.ranking.call(&run, SURVEY_LINES)?;
    if run.format == Format::Json {
        write_document(&mut run, &call, "cuxray.survey/1", "ranked")?;
    } else {
        run.materialize("advice", &call)?;
        run.stream(&Call::stock("advise/survey")?)?;
    }
    run.finish()
}

fn write_page(run: &mut Run, args: &Args, advice: Call) -> Result<()> {
    let Ranking {
        inputs, top, all, ..
    } = &args.ranking;
    let top = (!all).then(|| top.unwrap_or(page::DETAILED));
    let mut page = Builder::of_inputs(run, "advise", inputs);
    page.keep("advice", &advice)?;
    let advised = Call::stock("page/advised")?.with_optional("top", top);
    page.add_library(&advised, args.source_root.as_deref())?;
    page.add("findings", &Call::stock("page/advice")?)?;
    page.write()
}

fn start(ranking: &Ranking, common: &Common) -> Result<Run> {
    super::output::refuse_clashes(common.output.output.as_deref(), &ranking.profile)?;
    let mut run = Run::start(&ranking.inputs, common)?;
    run.require_code(true)?;
    run.has_tables(&["accesses"], "findings about their costs");
    Ok(run)
}

/// As the parameter of `advise/findings`.
fn read_profile(path: &Path) -> Result<String> {
    let shares: BTreeMap<String, f64> = serde_json::from_str(&crate::text::read(path)?)
        .context(r#"expected an object such as {"gemm": 0.6, "softmax|norm": 0.1}"#)?;
    ensure!(!shares.is_empty(), "it names no kernel");
    let line = |(pattern, share): (&String, &f64)| {
        Regex::new(pattern)?;
        ensure!(*share >= 0.0, "the share of `{pattern}` is negative");
        Ok(format!("{share} {}\n", pattern.replace('\n', r"\n")))
    };
    shares.iter().map(line).collect()
}

fn write_document(run: &mut Run, call: &Call, schema: &str, key: &str) -> Result<()> {
    let findings = Finding::fetch(run, call)?;
    let functions: Value = finding::by_function(&findings)
        .map(finding::to_json)
        .collect();
    run.write_json(&json!({"schema": schema, key: functions}))
}

fn write_sarif(run: &mut Run, call: &Call, source_root: Option<&Path>) -> Result<()> {
    run.materialize("advice", call)?;
    let rows = run.fetch(&Call::stock("advise/sarif")?)?;
    let rules = rules::all(&run.session.scope().rules)?;
    let errors: Vec<_> = run
        .session
        .problems()
        .iter()
        .map(ToString::to_string)
        .collect();
    let source_root = sarif_root(source_root)?;
    let sarif = Sarif {
        source_root: Some(&source_root),
        rules: (rules
            .iter()
            .filter_map(|rule| Some((rule.name.as_str(), rule.summary()?))))
        .collect(),
        errors: &errors,
    };
    run.write_json(&sarif.log(&rows.batches))
}
