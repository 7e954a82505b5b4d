//! `cuxray estimate`: the time of a launch, what bounds it, and where it goes.

use std::path::PathBuf;

use anyhow::Result;

use super::phrases::{and_more, nothing_matches, short, uncompiled};
use super::plan::{Context, Plan, Steps, stock};
use super::{View, page};
use crate::answer::{Answer, Layout, Level};
use crate::value::text;

const SHOWN: u32 = 5;

/// Estimate the time of a launch, and say what bounds it
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Estimate {
    /// How many estimates get a closer look, the longest first [default: 5, in HTML 40]
    #[arg(long, short = 'n', value_name = "N")]
    pub top: Option<u32>,
    /// In HTML, quote source lines from the files under this folder
    #[arg(long, value_name = "DIR")]
    pub source_root: Option<PathBuf>,
}

impl Steps for Estimate {
    const NAME: &'static str = "estimate";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if plan.call.view == View::Page {
            plan.provide(stock("page/timed").with("top", self.top.unwrap_or(page::DETAILED)));
            page::describe_call(plan);
            page::plan_kernels(plan, self.source_root.as_deref())?;
            page::plan_estimates(plan)?;
            page::add(plan, &["findings"])?;
            return plan.data("rows", stock("estimate/unknown")).map(drop);
        }
        if plan.call.view != View::Text {
            return plan.add("rows", Layout::Table, stock("estimate")).map(drop);
        }
        plan.provide(stock("estimate/ranked").with("top", self.top.unwrap_or(SHOWN)));
        plan.table("all", "Estimated times", stock("estimate/table"))?;
        plan.narrow("select function_id from estimate_ranked where is_shown")?;
        plan.add("titles", Layout::Cards, stock("estimate/titles"))?;
        plan.add("resources", Layout::CardLines, stock("estimate/resources"))?;
        plan.add("places", Layout::CardLines, stock("estimate/places"))?;
        plan.data("rows", stock("estimate/unknown")).map(drop)
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        let mut unknown = answer.objects("rows");
        let count = match call.view {
            View::Text => answer.objects("all").len(),
            View::Page => answer.objects("estimates").len(),
            _ => unknown.len(),
        };
        if count == 0 {
            call.connection.change_scope(|scope| scope.functions = None);
            let only_ptx = uncompiled(&call.look_up(&stock("gate/uncompiled"))?);
            answer.refuse(only_ptx.unwrap_or_else(|| nothing_matches(call)));
            return Ok(());
        }
        unknown.retain(|row| !row["unknown_reason"].is_null());
        if let Some(first) = unknown.first() {
            let (name, more, why) = (
                short(text(first, "name")),
                and_more(unknown.len()),
                text(first, "unknown_reason"),
            );
            answer.tell(Level::Warning, format!("no time for {name}{more}: {why}"));
        }
        // One estimate needs no list above its card.
        let is_lone = count == 1 && answer.objects("titles").len() == 1;
        answer.sections.retain(|it| !(is_lone && it.name == "all"));
        answer.edit("all", |it| {
            Ok(it
                .rows
                .drop_unknown()
                .and_then(|()| it.rows.drop_constant("path"))?)
        })
    }
}
