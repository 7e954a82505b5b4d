//! `cuxray why`.

use anyhow::Result;

use super::View;
use super::plan::{Context, Plan, Steps, stock};
use crate::answer::{Answer, Layout, Section};
use crate::engine::Rows;
use crate::names::shorten;
use crate::queries::Call;
use crate::value::{Object, group_by, text};

/// A heading must leave room for the access.
const LONGEST_NAME: usize = 60;
/// The functions with a site, and one more to show that there was code to look at.
const SHOWN: &str = "select function_id from why_sites \
    union all (select function_id from kernels where instrs > 0 limit 1)";
const NO_ACCESS: &str = "no function that matches has a shared or global access at --addr; `cuxray sass` shows the offsets";

/// Show how an address is worked out, and where the analysis lost track of it
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Why {
    /// The offset of one access, as `cuxray sass` shows it [default: every access that could not be analysed]
    #[arg(long, value_name = "HEX", value_parser = offset)]
    pub addr: Option<u32>,
    /// How many accesses to show in text [default: 10]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// Show every access
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
}

fn offset(text: &str) -> Result<u32, &'static str> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    u32::from_str_radix(digits.unwrap_or(text), 16)
        .map_err(|_| "expected a hexadecimal offset, such as 0x1a0")
}

impl Why {
    fn at_addr(&self, query: &str) -> Call {
        stock(query).with_optional("addr", self.addr.map(i64::from))
    }
}

impl Steps for Why {
    const NAME: &'static str = "why";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        plan.provide(self.at_addr("why"));
        match plan.call.view {
            View::Document => plan.data("results", stock("why/json_results"))?,
            View::Text => {
                plan.provide(
                    self.at_addr("why/sites")
                        .with_optional("top", if self.all { Some(u32::MAX) } else { self.top }),
                );
                plan.narrow(SHOWN)?;
                plan.data("headings", stock("why/headings"))?;
                plan.data("steps", stock("why/steps").with("all", self.addr.is_some()))?
            }
            _ => {
                let rows = plan.stream(self.at_addr("why"))?;
                rows.expectation = self.addr.map(|_| NO_ACCESS);
                rows
            }
        };
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        let is_empty = |name| answer.section(name).is_some_and(|it| it.rows.is_empty());
        let has_none = is_empty("results") || is_empty("headings");
        if has_none && self.addr.is_some() {
            answer.refuse(NO_ACCESS);
        } else if answer.require_code(false, call)? && call.view == View::Text {
            let sections = for_people(&answer.objects("headings"), answer.objects("steps"))?;
            answer.sections.extend(sections);
        }
        Ok(())
    }
}

fn for_people(headings: &[Object], steps: Vec<Object>) -> Result<Vec<Section>> {
    let Some(sites) = headings.first().and_then(|it| it["sites"].as_u64()) else {
        let said = "The address of every access to shared or global memory is known. --addr shows how one is worked out.";
        return Ok(vec![Section::text(Layout::Paragraph, [said])]);
    };
    let (mut steps, mut sections) = (group_by("rank", steps), Vec::new());
    for heading in headings {
        let lines = ["verdict", "operands", "advice", "note"].map(|it| heading[it].as_str());
        let mut about = Section::text(Layout::Lines, lines.into_iter().flatten());
        let name = shorten(text(heading, "name"), LONGEST_NAME);
        about.titled(format!("{name} {}", text(heading, "site")));
        let steps = steps.remove(&heading["rank"]).unwrap_or_default();
        let cells = |step| {
            ["mark", "pc", "source", "instruction", "value"].map(|it| text(step, it).to_owned())
        };
        let mut rows = Rows::of_texts(
            ["", "pc", "source", "instruction", "value"],
            &Vec::from_iter(steps.iter().map(cells)),
        );
        for (column, heading) in [("mark", ""), ("source", "source")] {
            if steps.iter().all(|step| text(step, column).is_empty()) {
                rows.drop_constant(heading)?;
            }
        }
        sections.extend([about, Section::new("slice", Layout::Table, rows)]);
    }
    if let hidden @ 1.. = sites.saturating_sub(headings.len() as u64) {
        let said = format!(
            "{hidden} more are not shown. Choose with --kernel and --addr, or see more with --top or --all."
        );
        sections.push(Section::text(Layout::Paragraph, [said]));
    }
    Ok(sections)
}
