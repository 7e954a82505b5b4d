//! `cuxray tune`: the variants of a kernel, the fastest first.

mod axis;
mod space;

use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use axis::Axis;

use super::phrases::{and_more, nothing_matches};
use super::plan::{Context, Plan, Steps, stock};
use super::{View, page};
use crate::answer::{Answer, Chart, Layout, Level, Section};
use crate::error::FaultKind;
use crate::schema::MAIN;
use crate::toolkit::{Configuration, is_source};
use crate::value::{Object, text};

const LISTED: u32 = 20;

/// Compile a kernel under each combination of some macros, and rank the variants by estimated time
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Tune {
    /// A macro and the values to try: BM=64,128
    #[arg(long = "define", short = 'D', value_name = "NAME=VALUE,...")]
    pub axes: Vec<Axis>,
    /// Only the variants for which this SQL over the macros holds: "BM * BN <= 16384"
    #[arg(long = "where", value_name = "SQL")]
    pub condition: Option<String>,
    /// The block, as SQL over the macros: "BN / 8, BM / 8"
    #[arg(id = "threads_sql", long = "threads", value_name = "SQL")]
    pub threads: Option<String>,
    /// The grid, likewise. With it, the variants get times
    #[arg(id = "grid_sql", long = "grid", value_name = "SQL")]
    pub grid: Option<String>,
    /// The bytes of dynamic shared memory, likewise
    #[arg(id = "smem_dynamic_sql", long = "smem-dynamic", value_name = "SQL")]
    pub smem_dynamic: Option<String>,
    /// How many variants of each kernel a table lists, or a page shows in detail [default: 20]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// List every variant
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
    /// In HTML, quote source lines from the files under this folder
    #[arg(long, value_name = "DIR")]
    pub source_root: Option<PathBuf>,
}

impl Steps for Tune {
    const NAME: &'static str = "tune";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let inputs = plan
            .call
            .connection
            .paths()
            .remove(MAIN)
            .unwrap_or_default();
        let sources = inputs
            .iter()
            .filter(|it| is_source(it) && !it.is_dir())
            .count();
        let all = match sources {
            0 => {
                ensure!(self.axes.is_empty(), "-D needs a .cu file to compile");
                plan.call.connection.open()?;
                space::already_built(&plan.call)?
            }
            _ => {
                ensure!(
                    sources == inputs.len(),
                    "give either .cu files, or what is built already"
                );
                space::product(&self.axes)?
            }
        };
        ensure!(!all.is_empty(), nothing_matches(&plan.call));
        let variants = self.launched(&all, &plan.call)?;

        let images = String::from_iter(
            variants
                .iter()
                .filter_map(|it| Some(format!(" {} ", it.image_id?))),
        );
        let config = |it: &Configuration| (it.defines.join(" "), space::macros(it).collect());
        let configs = Object::from_iter(variants.iter().map(config));
        let source = inputs.first().map(|it| it.display().to_string());
        (plan.answer.facts).extend([
            ("configs".into(), configs.into()),
            ("source".into(), source.into()),
        ]);
        plan.answer.in_rows = Some(FaultKind::NotAssembled);
        (plan.call.connection).change_scope(|scope| scope.variants = Some(variants.into()));

        let ranked = stock("tune/variants").with("images", images);
        if !matches!(plan.call.view, View::Text | View::Page) {
            let top = self.top.filter(|_| plan.call.view != View::Document);
            return plan
                .add("rows", Layout::Table, ranked.with_optional("top", top))
                .map(drop);
        }
        plan.provide(ranked);
        let top = (!self.all).then(|| self.top.unwrap_or(LISTED));
        match plan.call.view {
            View::Page => self.plan_page(plan, top)?,
            _ => plan_tables(plan, top)?,
        }
        plan.data(
            "rows",
            crate::queries::Call::of_sql("", "select * from tune_variants"),
        )
        .map(drop)
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        let rows = answer.objects("rows");
        if rows.iter().all(|row| row["name"].is_null()) {
            answer.refuse(nothing_matches(call));
            return Ok(());
        }
        let is_untimed = |row: &&Object| row["error"].is_null() && row["time_us"].is_null();
        let untimed = Vec::from_iter(rows.iter().filter(is_untimed));
        if rows.iter().all(|row| !row["error"].is_null()) {
            answer.tell(Level::Error, "no variant can be launched");
        } else if let Some(first) = untimed.first().filter(|_| self.grid.is_some()) {
            let (which, why) = (text(first, "defines"), text(first, "unknown_reason"));
            let which = if which.is_empty() {
                text(first, "path")
            } else {
                which
            };
            answer.tell(
                Level::Warning,
                format!("no time for {which}{}: {why}", and_more(untimed.len())),
            );
        }
        let tidy = |it: &mut Section| {
            for column in ["name", "path", "arch", "device"] {
                it.rows.drop_constant(column)?;
            }
            Ok(it.rows.drop_unknown()?)
        };
        answer.sections.retain(|it| !it.rows.is_empty());
        answer
            .edit("table", tidy)
            .and(answer.edit("failures", tidy))
    }
}

impl Tune {
    fn plan_page(&self, plan: &mut Plan, top: Option<u32>) -> Result<()> {
        page::describe_call(plan);
        for axis in &self.axes {
            let values = (!axis.values.is_empty()).then(|| format!("={}", axis.values.join(",")));
            page::add_flag(
                plan,
                "define",
                axis.name.clone() + &values.unwrap_or_default(),
            );
        }
        for (name, sql) in [
            ("where", &self.condition),
            ("threads", &self.threads),
            ("grid", &self.grid),
            ("smem-dynamic", &self.smem_dynamic),
        ] {
            sql.iter().for_each(|it| page::add_flag(plan, name, it));
        }
        plan.provide(stock("page/tuned").with_optional("top", top));
        page::add(plan, &["variants", "variant_errors"])?;
        page::plan_kernels(plan, self.source_root.as_deref())?;
        if self.grid.is_some() {
            page::plan_estimates(plan)?;
        }
        page::add(plan, &["findings"])
    }
}

fn plan_tables(plan: &mut Plan, top: Option<u32>) -> Result<()> {
    let listed = |query| stock(query).with_optional("top", top);
    plan.add("table", Layout::Table, listed("tune/table"))?
        .charts = &[("chart", Chart::Bar(10)), ("frontier", Chart::Mark)];
    plan.table("failures", "These do not run", listed("tune/failures"))?;
    plan.add("summary", Layout::Paragraph, listed("tune/summary"))
        .map(drop)
}
