//! `--format html`: runs the queries in `queries/page/` and puts their rows in one page.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow::array::RecordBatch;

use super::run::Run;
use crate::queries::Call;
use crate::render::{Page, Sources};

/// How many kernels get a page of their own, unless the user says.
pub const DETAILED: u32 = 40;

/// The datasets of `page/src/types.d.ts` that are about the kernels with a page.
const DETAILS: [&str; 6] = ["code", "loops", "mix", "accesses", "rooflines", "diagnoses"];

pub struct Builder<'a> {
    run: &'a mut Run,
    page: Page,
}

impl<'a> Builder<'a> {
    pub fn new(run: &'a mut Run, command: &'static str, title: &str) -> Self {
        let page = Page::new(command, title);
        Self { run, page }
    }

    pub fn of_inputs(run: &'a mut Run, command: &'static str, inputs: &[PathBuf]) -> Self {
        let names: Vec<_> = inputs.iter().map(|input| input.to_string_lossy()).collect();
        Self::new(run, command, &names.join(", "))
    }

    /// Keeps a query's rows as a table for later ones to read.
    pub fn keep(&mut self, table: &str, call: &Call) -> Result<()> {
        self.run.materialize(table, call)?;
        self.note_table(table, call)
    }

    /// For a table that the command has already made.
    pub fn note_table(&mut self, table: &str, call: &Call) -> Result<()> {
        let statements = format!(
            "{}create table {table} as\n{}",
            self.run.settings_sql(),
            call.sql()?
        );
        self.page.add_table(table, statements);
        Ok(())
    }

    pub fn add(&mut self, dataset: &str, call: &Call) -> Result<()> {
        let rows = self.run.fetch(call)?;
        self.add_rows(dataset, call, &rows.batches)
    }

    /// For rows that the command has derived from those of a query.
    pub fn add_rows(&mut self, dataset: &str, call: &Call, rows: &[RecordBatch]) -> Result<()> {
        self.page
            .add_rows(dataset, self.run.settings_sql(), call.sql()?, rows);
        Ok(())
    }

    pub fn add_stock(&mut self, dataset: &str) -> Result<()> {
        self.add(dataset, &stock(dataset)?)
    }

    /// Adds the views of the whole library, then narrows the session to the kernels that `chooser`
    /// marks with `is_shown` and adds their pages. It reads `report_kernels`.
    pub fn add_library(&mut self, chooser: &Call, source_root: Option<&Path>) -> Result<()> {
        let carveout = self.run.session.scope().launch.carveout_kb;
        let at_carveout = |name| stock(name).map(|call| call.with_optional("carveout", carveout));
        self.keep("report_kernels", &Call::stock("report/ranked")?)?;
        self.keep("page_kernels", chooser)?;
        for dataset in ["kernels", "gpus", "targets", "sizes", "loads"] {
            self.add_stock(dataset)?;
        }
        for dataset in ["fits", "sweeps", "cliffs"] {
            self.add(dataset, &at_carveout(dataset)?)?;
        }
        let shown = self.run.objects(&stock("shown")?)?;
        self.run.narrow_to(&shown);
        self.add("warnings", &Call::stock("report/warnings")?)?;
        for dataset in DETAILS {
            self.add_stock(dataset)?;
        }
        self.add_sources(source_root)
    }

    pub fn write(self) -> Result<()> {
        Ok(self.run.write_all(self.page.html()?.as_bytes())?)
    }

    fn add_sources(&mut self, root: Option<&Path>) -> Result<()> {
        let mut sources = Sources::new(root.map(Path::to_owned));
        for row in self.run.objects(&stock("source_lines")?)? {
            if let (Some(file), Some(line)) = (row["source_file"].as_str(), row["line"].as_i64())
                && let Some(text) = sources.line(file, line)
            {
                self.page.add_source_line(file, line, &text);
            }
        }
        Ok(())
    }
}

fn stock(name: &str) -> Result<Call> {
    Ok(Call::stock(&format!("page/{name}"))?)
}
