//! `cuxray advise` and `cuxray survey`: the `findings`, ranked by function.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use regex::Regex;

use super::phrases::{and_more, short};
use super::plan::{Context, Plan, Steps, stock};
use super::{View, measured, page};
use crate::answer::{Answer, Layout, Level, Section};
use crate::engine::Rows;
use crate::files::read_text;
use crate::queries::Call;
use crate::rules;
use crate::schema::MAIN;
use crate::units::counted;
use crate::value::text;

/// How many functions a person is shown unasked. Programs get all.
const FIRST_SCREEN: u32 = 10;
const SURVEY_LINES: u32 = 30;

/// Rank the kernels of a library by what they have to gain
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Survey {
    /// How many kernels to list [default: a screenful as a table, else all]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// List every kernel, and every instance of a template
    #[arg(long)]
    pub all: bool,
    /// Rank by time: a profile, or a JSON object that maps regexes over kernel names to their shares of it
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
}

/// Say what probably slows each kernel, and how to fix it
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Advise {
    /// Which kernels come first
    #[command(flatten)]
    pub ranking: Survey,
    /// In SARIF, give source files relative to this folder; in HTML, quote those under it
    #[arg(long, value_name = "DIR")]
    pub source_root: Option<PathBuf>,
}

impl Steps for Survey {
    const NAME: &'static str = "survey";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let findings = self.findings(plan, SURVEY_LINES)?;
        measured::narrow(plan)?;
        plan.provide(findings.clone());
        match plan.call.view {
            View::Document => plan.data("findings", findings).map(drop),
            _ => plan.stream(stock("advise/survey")).map(drop),
        }
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        measured::conclude(answer, call)?;
        if !answer.require_code(true, call)? {
            return Ok(());
        }
        if let Some(path) = self
            .profile
            .as_ref()
            .filter(|_| !answer.fact("profile").is_null())
        {
            check_profile(answer, call).with_context(|| path.display().to_string())?;
        }
        if call.connection.lacks("kernels") {
            return Ok(());
        }
        let unchecked = Section::new(
            "unchecked",
            Layout::Data,
            call.rows(&stock("advise/unchecked"))?,
        );
        for row in unchecked
            .objects()
            .iter()
            .filter(|_| call.view != View::Document)
        {
            let kernels = counted(row["kernels"].as_u64().unwrap_or(0) as usize, "kernel");
            let (rules, reason) = (text(row, "rules"), text(row, "reason"));
            let why = format!("{rules}, for {kernels}: {reason}");
            answer.tell(Level::NotChecked, why);
        }
        answer.sections.push(unchecked);
        Ok(())
    }
}

impl Survey {
    fn are_folded(&self, plan: &Plan) -> bool {
        plan.call.view == View::Text && !self.all
    }

    fn findings(&self, plan: &mut Plan, screenful: u32) -> Result<Call> {
        let shares = match self.profile.as_deref() {
            Some(path) if !measured::add_input(plan, path)? => Some(path),
            _ => None,
        };
        plan.has_tables(&["accesses"], "findings about their costs");
        let read = |path: &Path| read_profile(path).with_context(|| path.display().to_string());
        let profile = shares.map(read).transpose()?;
        let are_folded = self.are_folded(plan);
        // In a page it says how many get detail, and the others keep their findings.
        let top = self.top.filter(|_| plan.call.view != View::Page);
        plan.answer
            .facts
            .insert("profile".into(), profile.clone().into());
        Ok(stock("advise/findings")
            .with_optional("top", top.or(are_folded.then_some(screenful)))
            // Each instance that ran has a time of its own.
            .with(
                "fold",
                are_folded && !plan.call.connection.has_launches(MAIN),
            )
            .with_optional("profile", profile))
    }
}

impl Steps for Advise {
    const NAME: &'static str = "advise";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let Survey { top, all, .. } = self.ranking;
        let findings = self.ranking.findings(plan, FIRST_SCREEN)?;
        let are_folded = self.ranking.are_folded(plan);
        plan.provide(findings.clone());
        plan.answer.source_root = self.source_root.clone();
        let are_measured = plan.call.view != View::Page && measured::narrow(plan)?;
        let layout = Layout::Findings {
            are_folded: are_folded && !are_measured,
            are_measured,
        };
        let may_be_timed = are_measured || plan.call.connection.scope().launch.grid.is_some();
        match plan.call.view {
            View::Text if may_be_timed => {
                plan.add("findings", layout, findings)?;
                let top = (!all).then(|| top.unwrap_or(FIRST_SCREEN));
                let clean = stock("advise/clean_lines").with_optional("top", top);
                plan.add("clean", Layout::Paragraph, clean)?
            }
            View::Text => plan.add("findings", layout, findings)?,
            View::Document if may_be_timed => {
                plan.data("findings", findings)?;
                plan.data("clean", stock("advise/clean"))?
            }
            View::Document => plan.data("findings", findings)?,
            View::Annotations => {
                let rules = rules::all(&plan.call.connection.scope().rules)?;
                let described =
                    (rules.iter()).filter_map(|it| Some([it.name.clone(), it.summary()?.into()]));
                let rules = Rows::of_texts(["rule", "description"], &Vec::from_iter(described));
                plan.answer
                    .sections
                    .push(Section::new("rules", Layout::Data, rules));
                plan.data("rows", stock("advise/sarif"))?
            }
            View::Page => {
                plan.provide(
                    stock("page/advised")
                        .with_optional("top", (!all).then(|| top.unwrap_or(page::DETAILED))),
                );
                page::plan_library(plan, self.source_root.clone())?;
                plan.add("findings", Layout::Dataset, stock("page/advice"))?
            }
            View::Rows => plan.stream(findings)?,
        };
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        self.ranking.conclude(answer, call)?;
        if call.connection.scope().launch.grid.is_some() {
            for row in call.look_up(&stock("advise/untimed"))? {
                let more = and_more(row["kernels"].as_u64().unwrap_or(0) as usize);
                let (name, reason) = (short(text(&row, "name")), text(&row, "reason"));
                answer.tell(
                    Level::Warning,
                    format!("no speed-ups for {name}{more}: {reason}"),
                );
            }
        }
        Ok(())
    }
}

/// As the parameter of `advise/findings`.
fn read_profile(path: &Path) -> Result<String> {
    let shares: BTreeMap<String, f64> = serde_json::from_str(&read_text(path)?).context(
        r#"expected a profile, or an object such as {"gemm": 0.6, "softmax|norm": 0.1}"#,
    )?;
    ensure!(!shares.is_empty(), "it names no kernel");
    let line = |(pattern, share): (&String, &f64)| {
        Regex::new(pattern)?;
        ensure!(*share >= 0.0, "the share of `{pattern}` is negative");
        Ok(format!("{share} {}\n", pattern.replace('\n', r"\n")))
    };
    shares.iter().map(line).collect()
}

fn check_profile(answer: &Answer, call: &Context) -> Result<()> {
    // One profile may serve several runs that each look at a part.
    let scope = call.connection.scope();
    (call.connection).change_scope(|scope| (scope.kernel, scope.archs) = Default::default());
    let unmatched =
        call.look_up(&stock("advise/unmatched").with("profile", text(&answer.facts, "profile")));
    call.connection.change_scope(|whole| *whole = scope);
    let unmatched = Vec::from_iter(
        unmatched?
            .iter()
            .map(|row| format!("`{}`", text(row, "pattern"))),
    );
    ensure!(
        unmatched.is_empty(),
        "no kernel matches {}",
        unmatched.join(" or ")
    );
    Ok(())
}
