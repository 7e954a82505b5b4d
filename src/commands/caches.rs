//! `cuxray caches`.

use std::path::PathBuf;

use anyhow::Result;

use super::View;
use super::plan::{Context, Plan, Steps, stock};
use crate::answer::{Answer, Layout, Section};
use crate::ingest::jit::existing;
use crate::render::readable;
use crate::schema::MAIN;

/// List the JIT caches on this machine, with their kernels and sizes
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Caches {}

impl Caches {
    /// The folders of the caches that exist, which are the inputs to give the session.
    pub fn folders(&self) -> Vec<PathBuf> {
        existing().map(|(_, folder)| folder).collect()
    }
}

impl Steps for Caches {
    const NAME: &'static str = "caches";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let mut known = Vec::from_iter(existing());
        // Two caches may share a folder.
        let name = |path: &PathBuf| {
            let mut matching = known.extract_if(.., |(_, folder)| folder == path);
            matching.next().map_or("", |(name, _)| name)
        };
        let inputs = &plan.call.connection.paths()[MAIN];
        let names = Vec::from_iter(inputs.iter().map(name)).join(",");
        // With no inputs, a query of any table would read the current folder.
        plan.opens_inputs = names.contains(|it| it != ',');
        let list = match plan.opens_inputs {
            true => stock("caches/list").with("names", names),
            false => stock("caches/none"),
        };
        match plan.call.view {
            View::Text | View::Document => plan.add("caches", Layout::Table, list)?,
            _ => plan.stream(list)?,
        };
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        if call.view != View::Text {
            return Ok(());
        }
        if (answer.section("caches")).is_some_and(|it| it.rows.is_empty()) {
            let none = Section::text(Layout::Paragraph, ["No JIT cache was found."]);
            answer.sections = vec![none];
        }
        answer.edit("caches", |it| {
            it.rows = readable(&it.rows.whole()?)?.into();
            Ok(())
        })
    }
}
