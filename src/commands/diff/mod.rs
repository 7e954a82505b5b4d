//! `cuxray diff` and `cuxray compare`, over the inputs that are attached as `old` and `new`.

mod alignment;
mod compare;
mod judge;
mod options;
mod sass;
mod text;

use anyhow::{Result, ensure};

use super::View;
use super::plan::{Context, Plan, Steps, stock};
use crate::answer::{Answer, Layout};
pub use compare::Compare;
pub use options::Diff;

impl Steps for Diff {
    const NAME: &'static str = "diff";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (view, lacks_accesses) = (plan.call.view, plan.call.connection.lacks("accesses"));
        ensure!(
            !self.size || view != View::Page,
            "--size has no HTML; use --format markdown, or `cuxray size -o FILE.html` on each side"
        );
        plan.provide(stock("diff/accesses").with("skip", self.fast || lacks_accesses));
        let has_grid = plan.call.connection.scope().launch.grid.is_some();
        let estimates =
            has_grid && !self.fast && plan.has_tables(&["estimates"], "estimated times");
        plan.provide(stock("diff/estimates").with("skip", !estimates));
        plan.provide(stock("diff/decoded").with("fast", self.fast));
        if !self.size || self.judges() {
            plan.data("summary", stock("diff/summary"))?;
        }
        if self.fail_on_regression {
            plan.data("callees", stock("diff/callees"))?;
            plan.data(
                "unknown",
                stock("diff/unknown")
                    .with("fast", self.fast)
                    .with("lacks_accesses", lacks_accesses),
            )?;
        }
        let is_timed = judge::is_timed(&plan.call) && !self.size;
        match view {
            View::Text if is_timed => {
                plan.data("time_total", stock("diff/time_total"))?;
                plan.table(
                    "times",
                    "",
                    stock("diff/time_lines").with("top", self.top()),
                )?;
            }
            View::Document if is_timed => _ = plan.data("times", stock("diff/times"))?,
            _ => {}
        }
        match view {
            View::Text => text::plan(self, plan)?,
            _ if self.size => _ = plan.add("rows", Layout::Table, stock("diff/size_rows"))?,
            View::Page => {
                super::page::describe_call(plan);
                plan.add("diff_summary", Layout::Dataset, stock("diff/summary"))?;
                plan.add("diff_changes", Layout::Dataset, stock("page/changes"))?;
            }
            View::Document => {
                for name in ["metrics", "listing", "sides", "archs"]
                    .iter()
                    .chain((!self.fast).then_some(&"spill_sites"))
                {
                    plan.data(name, stock(&format!("diff/{name}")))?;
                }
            }
            _ if self.sass => {}
            _ => {
                _ = plan.stream(stock(if is_timed {
                    "diff/timed_rows"
                } else {
                    "diff/rows"
                }))?
            }
        }
        if self.sass || view == View::Page {
            let top = if matches!(view, View::Text | View::Page) {
                self.top()
            } else {
                i64::MAX
            };
            plan.data("instructions", stock("diff/instructions").with("top", top))?;
        }
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        if self.size {
            call.connection.refuse_narrowed()?;
        }
        let summary = judge::judge(self, answer, call)?;
        let [old, new] = ["old", "new"].map(|side| {
            let paths = call.connection.paths().remove(side).unwrap_or_default();
            Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ")
        });
        answer
            .facts
            .insert("title".into(), format!("{old} → {new}").into());
        if call.view == View::Text {
            text::conclude(self, answer, &summary, [&old, &new])?;
        }
        sass::align(answer, call.view)
    }
}
