//! Runs the queries in `queries/lsp/` on the functions that were chosen for a file.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::choice::{Choice, Chosen};
use crate::commands::{Annotate, Command, Request};
use crate::engine::{Scope, Session};
use crate::ingest::IDS_PER_IMAGE;
use crate::render::Finding;
use crate::schema::MAIN;
use crate::value::Object;

/// All that is known of one file.
#[derive(Clone)]
pub struct Results {
    pub choice: Choice,
    pub rows: Arc<Rows>,
}

/// Each row comes with the place of its function among those chosen.
#[derive(Default)]
pub struct Rows {
    pub findings: Vec<(usize, FindingRow)>,
    pub kernels: Vec<(usize, KernelRow)>,
    pub lines: Vec<(usize, LineRow)>,
    /// What could not be told.
    pub problems: Vec<String>,
}

#[derive(Deserialize)]
pub struct FindingRow {
    #[serde(flatten)]
    pub finding: Finding,
    pub kernel_line: Option<i64>,
    pub is_minor: Option<bool>,
}

#[derive(Deserialize)]
pub struct KernelRow {
    pub name: String,
    pub mangled: String,
    pub summary: String,
}

#[derive(Deserialize)]
pub struct LineRow {
    pub name: String,
    pub arch: String,
    pub source_file: Option<String>,
    pub line: i64,
    pub instrs: usize,
    pub live_regs: Option<u8>,
    pub spills: usize,
    pub refills: usize,
    pub listing: Vec<String>,
}

impl Rows {
    pub fn of(functions: &[Chosen], scope: &Scope) -> Self {
        if functions.is_empty() {
            return Self::default();
        }
        // A parser may trip over bytes that change under it.
        let rows = catch_unwind(AssertUnwindSafe(|| Self::query(functions, scope)));
        let rows = rows.unwrap_or_else(|_| Err(anyhow!("the analysis failed")));
        rows.unwrap_or_else(|error| Self {
            problems: vec![format!("{error:#}")],
            ..Self::default()
        })
    }

    fn query(functions: &[Chosen], scope: &Scope) -> Result<Self> {
        let (mut paths, mut ids, mut images) = (Vec::new(), Vec::new(), 0);
        for chosen in functions.chunk_by(|a, b| Arc::ptr_eq(&a.output, &b.output)) {
            // Images are numbered on from one input to the next.
            ids.extend((chosen.iter()).map(|it| it.function().id + images * IDS_PER_IMAGE));
            images += chosen[0].output.images;
            paths.push(chosen[0].output.path.clone());
        }
        let mut session = Session::new(None)?;
        session.attach_unopened(MAIN, paths)?;
        let places = HashMap::from_iter(ids.iter().copied().zip(0..));
        let scope = Scope {
            functions: Some(ids),
            // With no variants, no tool is run.
            variants: Some([].into()),
            ..scope.clone()
        };
        let request = Request {
            scope,
            ..Request::default()
        };
        let answer = Annotate.run(&session, &request)?;
        Ok(Self {
            findings: placed(answer.objects("findings"), &places)?,
            kernels: placed(answer.objects("kernels"), &places)?,
            lines: placed(answer.objects("lines"), &places)?,
            problems: (answer.diagnostics().into_iter().map(|it| it.message)).collect(),
        })
    }
}

/// `places` goes by function id.
fn placed<T: DeserializeOwned>(
    rows: Vec<Object>,
    places: &HashMap<i64, usize>,
) -> Result<Vec<(usize, T)>> {
    let place = |row: Object| Some((*places.get(&row["function_id"].as_i64()?)?, row));
    let parse = |(place, row): (usize, Object)| Ok((place, serde_json::from_value(row.into())?));
    rows.into_iter().filter_map(place).map(parse).collect()
}
