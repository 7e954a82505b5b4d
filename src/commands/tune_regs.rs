//! `cuxray tune-regs`: what each register cap costs in spills and gains in occupancy.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::View;
use super::phrases::{nothing_matches, short};
use super::plan::{Context, Plan, Steps, stock};
use crate::answer::{Answer, Chart, Layout, Section};
use crate::container::FileKind;
use crate::schema::MAIN;
use crate::toolkit::Configuration;
use crate::value::text;

const CAPS: [u32; 10] = [24, 32, 40, 48, 64, 80, 96, 128, 168, 255];

/// Build a kernel under a ladder of register caps, and show spills against occupancy
#[derive(clap::Args, Clone, Debug, Default)]
pub struct TuneRegs {
    /// The values of -maxrregcount to try, besides no cap [default: 24,32,40,48,64,80,96,128,168,255]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(16..=255))]
    pub caps: Vec<u32>,
}

impl Steps for TuneRegs {
    const NAME: &'static str = "tune-regs";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let caps = BTreeSet::from_iter(if self.caps.is_empty() {
            &CAPS
        } else {
            &self.caps[..]
        });
        let under = |max_regs| Configuration {
            max_regs,
            ..Configuration::default()
        };
        let variants = caps
            .into_iter()
            .copied()
            .map(Some)
            .chain([None])
            .map(under)
            .collect();
        (plan.call.connection).change_scope(|scope| scope.variants = Some(variants));
        let block = plan.call.connection.scope().launch.block;
        plan.answer
            .facts
            .insert("threads".into(), block.map(|it| it.count()).into());
        let layout = match plan.call.view {
            View::Text => plan.build("tune_regs_trials").map(|_| Layout::Data)?,
            _ => Layout::Table,
        };
        plan.add("rows", layout, stock("tune_regs/trials"))
            .map(drop)
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        let path = call.connection.paths()[MAIN]
            .first()
            .cloned()
            .unwrap_or_default();
        let (path, mut trials) = (path.display(), answer.objects("rows"));
        if !(call.connection.readers())
            .any(|it| matches!(&it.files[..], [file] if matches!(file.kind, FileKind::Ptx | FileKind::Source)))
        {
            bail!("{path}: neither a .cu nor a PTX file; `nvcc -ptx` writes one");
        } else if let Some(problem) = call.connection.problems().first() {
            bail!("{problem}");
        } else if trials.is_empty() {
            bail!("{path}: {}", nothing_matches(call));
        } else if call.view != View::Text {
            return Ok(());
        }
        trials.dedup_by(|a, b| (&a["mangled"], &a["arch"]) == (&b["mangled"], &b["arch"]));
        for kernel in &trials {
            let (name, arch) = (short(text(kernel, "name")), text(kernel, "arch"));
            let threads = kernel["threads"]
                .as_u64()
                .map(|it| format!(", {it} threads"));
            let frontier = stock("tune_regs/frontier").with("mangled", text(kernel, "mangled"));
            let mut section = Section::new(
                "frontier",
                Layout::Table,
                call.rows(&frontier.with("arch", arch))?,
            );
            section.rows.drop_unknown()?;
            section.charts = &[("chart", Chart::Bar(10)), ("frontier", Chart::Mark)];
            section.titled(format!("{name} ({arch}{})", threads.unwrap_or_default()));
            answer.sections.push(section);
        }
        if trials.iter().any(|kernel| kernel["threads"].is_null()) {
            let hint = "With --threads the frontier goes by occupancy, and not by registers.";
            answer
                .sections
                .push(Section::text(Layout::Paragraph, [hint]));
        }
        Ok(())
    }
}
