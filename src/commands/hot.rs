//! `cuxray hot`: the kernels of a profile by their time, and what is wrong with each.

use std::path::PathBuf;

use anyhow::Result;

use super::phrases::nothing_matches;
use super::plan::{Context, Plan, Steps, stock};
use super::{View, page};
use crate::answer::{Answer, Chart, Layout, Level, Section};
use crate::render::readable;
use crate::schema::MAIN;

const LISTED: u32 = 15;

/// Rank the kernels of a profile by time, and say what is wrong with each
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Hot {
    /// How many kernels to list, or in HTML to show in detail [default: 15 as a table, 40 in HTML, else all]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// List every kernel
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
    /// In HTML, quote source lines from the files under this folder
    #[arg(long, value_name = "DIR")]
    pub source_root: Option<PathBuf>,
}

impl Steps for Hot {
    const NAME: &'static str = "hot";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if !plan.call.connection.scope().archs.is_empty() {
            plan.answer.tell(
                Level::Warning,
                "--arch is ignored: the profile's GPU chooses the images",
            );
            plan.call
                .connection
                .change_scope(|scope| scope.archs.clear());
        }
        if plan.call.view == View::Page {
            let top = (!self.all).then(|| self.top.unwrap_or(page::DETAILED));
            plan.provide(stock("page/worst").with_optional("top", top));
            page::describe_call(plan);
            page::plan_kernels(plan, self.source_root.as_deref())?;
            return page::add(plan, &["findings"]);
        }
        let is_text = plan.call.view == View::Text;
        let top = self.top.or((is_text && !self.all).then_some(LISTED));
        plan.provide(stock("hot/kernels").with_optional("top", top));
        if is_text {
            plan.add("summary", Layout::Lines, stock("hot/summary"))?;
            plan.table(
                "matches",
                "All launches, as matched to the inputs",
                stock("hot/matches"),
            )?;
        }
        plan.build("hot_kernels")?;
        plan.narrow("select function_id from hot_kernels union all select unnest(callee_ids) from hot_kernels")?;
        if !is_text {
            return plan.add("rows", Layout::Table, stock("hot/rows")).map(drop);
        }
        plan.table("kernels", "Kernels", stock("hot/table"))?.charts = &[("chart", Chart::Bar(10))];
        let layout = Layout::Findings {
            are_folded: false,
            are_measured: true,
        };
        plan.add("findings", layout, stock("hot/findings"))
            .map(drop)
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        if !call.connection.has_launches(MAIN) {
            let kinds =
                "a PyTorch trace, an export of Nsight Systems or a report of Nsight Compute";
            answer.refuse(format!("no input records a launch; give {kinds}"));
        } else if ["rows", "kernels", "hot"]
            .iter()
            .all(|it| page::lacks(answer, it))
        {
            answer.refuse(nothing_matches(call));
        }
        if call.view == View::Page {
            return Ok(());
        }
        answer.edit("matches", |it| {
            it.rows = readable(&it.rows.whole()?)?.into();
            Ok(())
        })?;
        answer.edit("kernels", |it| Ok(it.rows.drop_unknown()?))?;
        let listed = answer.objects("kernels").len() as u64;
        let total: u64 = answer
            .object("summary")
            .get("kernels")
            .and_then(|it| it.as_u64())
            .unwrap_or(0);
        let more =
            format!("{listed} of {total} kernels. See others with --kernel, --top or --all.");
        answer
            .sections
            .extend((listed < total).then(|| Section::text(Layout::Paragraph, [more])));
        Ok(())
    }
}
