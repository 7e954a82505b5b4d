//! `cuxray report`.

use std::path::PathBuf;

use anyhow::Result;

use super::phrases::nothing_matches;
use super::plan::{Context, Plan, Steps, stock};
use super::request::positive;
use super::{View, ls, measured, page};
use crate::answer::{Answer, Chart, Layout, Level, Section};
use crate::queries::Call;
use crate::schema::MAIN;

/// How many kernels get a card, unless the user says.
const CARDS: u32 = 10;

/// Show spills, register pressure and occupancy, the worst kernels first
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Report {
    /// How many kernels get a closer look, the worst first; JSON and CSV have all [default: 10, in HTML 40]
    #[arg(long, short = 'n', value_name = "N")]
    pub top: Option<u32>,
    /// Give every kernel a closer look
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
    /// Leave out register pressure and memory accesses
    #[arg(long)]
    pub fast: bool,
    /// Say which toolkit and options built each kernel
    #[arg(long, short = 'v')]
    pub verbose: bool,
    /// The GPU's peak rate: with --peak-gbs, says what each kernel is bound by
    #[arg(long, value_name = "TFLOPS", value_parser = positive)]
    pub peak_tflops: Option<f64>,
    /// Its memory bandwidth
    #[arg(long, value_name = "GB/S", value_parser = positive)]
    pub peak_gbs: Option<f64>,
    /// In HTML, quote source lines from the files under this folder
    #[arg(long, value_name = "DIR")]
    pub source_root: Option<PathBuf>,
}

impl Steps for Report {
    const NAME: &'static str = "report";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if plan.call.view != View::Page {
            measured::narrow(plan)?;
        }
        match plan.call.view {
            View::Text => self.plan_cards(plan),
            View::Document => self.plan_document(plan),
            View::Page => {
                plan.provide(stock("page/worst").with_optional("top", self.top_or(page::DETAILED)));
                page::plan_library(plan, self.source_root.clone())?;
                page::add(plan, &["findings"])
            }
            _ => plan
                .stream(stock("report/kernels").with("fast", self.fast))
                .map(drop),
        }
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        measured::conclude(answer, call)?;
        if call.view == View::Page {
            page::conclude(answer, call);
        }
        if call.view != View::Text {
            return Ok(());
        }
        let titles = answer.objects("titles");
        let shown = titles.len() as u64;
        match titles.first().and_then(|title| title["total"].as_u64()) {
            None if self.top != Some(0) => {
                answer.sections.clear();
                answer.tell(Level::Warning, nothing_matches(call));
            }
            Some(1) => answer.sections.retain(|it| it.layout != Layout::Table),
            Some(total) if total > shown => {
                let more = format!(
                    "{shown} of {total} kernels. See others with --kernel, --top or --all."
                );
                answer
                    .sections
                    .push(Section::text(Layout::Paragraph, [more]));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Report {
    fn at_peaks(&self, query: &str) -> Call {
        (stock(query).with_optional("peak_tflops", self.peak_tflops))
            .with_optional("peak_gbs", self.peak_gbs)
    }

    fn top_or(&self, default: u32) -> Option<u32> {
        (!self.all).then(|| self.top.unwrap_or(default))
    }

    fn plan_cards(&self, plan: &mut Plan) -> Result<()> {
        plan.provide(stock("report/ranked").with_optional("top", self.top_or(CARDS)));
        // Narrowing would hide the spills of callees.
        plan.build("report_spills")?;
        plan.table("summary", "Summary", stock("report/summary"))?
            .charts = &[("regs_0_to_255", Chart::Sparkline)];
        match plan.call.connection.has_launches(MAIN) {
            true => plan.table("worst", "Longest first", stock("hot/longest"))?,
            false => plan.table("worst", "Worst first", stock("report/worst"))?,
        };
        plan.add(
            "titles",
            Layout::Cards,
            stock("report/titles").with("verbose", self.verbose),
        )?;
        plan.narrow("select function_id from report_kernels where is_shown")?;
        let has_grid = plan.call.connection.scope().launch.grid.is_some();
        for (name, is_wanted) in [
            ("resources", true),
            ("occupancy", true),
            ("grid", has_grid),
            ("curves", !self.fast),
            ("spills", true),
            ("accesses", !self.fast),
            ("roofline", self.peak_tflops.or(self.peak_gbs).is_some()),
            ("warnings", true),
        ] {
            let call = match name {
                _ if !is_wanted => continue,
                "roofline" => self.at_peaks("report/roofline"),
                _ => stock(&format!("report/{name}")),
            };
            plan.add(name, Layout::CardLines, call)?;
        }
        Ok(())
    }

    /// Each of the sections `fields` gives a `function_id`, and columns that replace that kernel's fields.
    fn plan_document(&self, plan: &mut Plan) -> Result<()> {
        let launch = plan.call.connection.scope().launch;
        let mut parts = Vec::from(
            [
                "report/json_spills",
                "report/json_occupancy",
                "report/json_notes",
            ]
            .map(stock),
        );
        parts.extend(launch.grid.map(|_| stock("report/grid")));
        parts.extend((!self.fast).then(|| stock("report/json_pressure")));
        if !self.fast && plan.has_tables(&["accesses"], "accesses and rooflines") {
            let block = launch
                .block
                .map(|block| block.0.map(|axis| axis.to_string()).join(","));
            parts.push(stock("report/json_access").with_optional("block", block));
            if plan.has_tables(&["instructions"], "rooflines") {
                parts.push(self.at_peaks("report/json_roofline"));
            }
        }
        ls::plan_document(plan)?;
        parts
            .into_iter()
            .try_for_each(|part| plan.data("fields", part).map(drop))
    }
}
