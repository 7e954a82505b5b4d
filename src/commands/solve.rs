//! `cuxray solve`.

use anyhow::Result;

use super::View;
use super::plan::{Context, Plan, Steps, stock};
use crate::answer::{Answer, Layout, Section};

/// Propose paddings and swizzles that remove bank conflicts
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Solve {
    /// How many arrays a table lists, those with most to gain first [default: all]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// List every array
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
}

impl Steps for Solve {
    const NAME: &'static str = "solve";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        match plan.call.view {
            View::Document => plan.data("results", stock("solve/json_results"))?,
            View::Text => plan.add(
                "layouts",
                Layout::Table,
                stock("solve").with_optional("top", self.top),
            )?,
            _ => plan.stream(stock("solve"))?,
        };
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        answer.require_code(false, call)?;
        if answer
            .section("layouts")
            .is_some_and(|it| it.rows.is_empty())
        {
            let mut unchecked = Section::new(
                "unchecked",
                Layout::Table,
                call.rows(&stock("unchecked_shared"))?,
            );
            unchecked.titled("These shared accesses could not be checked");
            answer.sections = vec![
                Section::text(Layout::Paragraph, ["No bank conflict was found."]),
                unchecked,
            ];
        }
        answer.edit("layouts", |it| Ok(it.rows.drop_constant("path")?))
    }
}
