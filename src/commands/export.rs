//! `cuxray export`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::plan::{Context, Plan, Steps};
use crate::answer::{Answer, Diagnostic, Layout, Level, Section};
use crate::engine::{Rows, Scope};
use crate::error::Error;
use crate::export::Exporter;
use crate::ingest::is_profile;
use crate::queries::Argument;
use crate::schema::MAIN;
use crate::toolkit::is_source;

/// Write the tables as Parquet, for fleets and other engines
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Export {
    /// The export to add the inputs to; each becomes one artifact
    #[arg(long, value_name = "FOLDER")]
    pub to: PathBuf,
    /// Describe the artifacts, as in package=vllm or build=2026-01-31
    #[arg(long, value_name = "KEY=VALUE")]
    pub label: Vec<Argument>,
    /// Only these tables, or `all`. Naming just findings or per-instruction tables, such as instructions, adds them to the usual ones
    #[arg(long, value_name = "TABLE", value_delimiter = ',', num_args = 1..)]
    pub tables: Vec<String>,
}

impl Steps for Export {
    const NAME: &'static str = "export";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        plan.opens_inputs = false;
        plan.call.connection.change_scope(|scope| {
            let archs = std::mem::take(&mut scope.archs);
            *scope = Scope {
                archs,
                ..Scope::default()
            };
        });
        Ok(())
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        let mut labels = BTreeMap::new();
        for Argument { name, value } in &self.label {
            if labels.insert(name.clone(), value.clone()).is_some() {
                bail!("label `{name}` is given twice");
            }
        }
        let narrowing = call.connection.scope().narrowing();
        let exporter = Exporter::new(&self.to, labels, &self.tables, narrowing)?;
        let mut rows = Vec::new();
        // Launches are matched as they are exported, so profiles go into one artifact with their binaries.
        let inputs = &call.connection.paths()[MAIN];
        if let Some(source) = inputs.iter().find(|it| it.is_file() && is_source(it)) {
            bail!(
                "{}: it is source, and an export needs the file that you ship",
                source.display()
            );
        }
        let profiles = inputs
            .iter()
            .filter(|it| inputs.len() > 1 && is_profile(it))
            .count();
        let at_once = if (1..inputs.len()).contains(&profiles) {
            inputs.len()
        } else {
            1
        };
        for inputs in inputs.chunks(at_once) {
            match exporter.export(&call.connection, inputs) {
                Ok(exported) => {
                    let status = if exported.tables_written > 0 {
                        "exported"
                    } else {
                        "unchanged"
                    };
                    let row = |it: &PathBuf| {
                        [
                            it.display().to_string(),
                            status.into(),
                            exported.key.to_string(),
                        ]
                    };
                    rows.extend(inputs.iter().map(row));
                    let (errors, warnings): (Vec<_>, _) = call
                        .connection
                        .problems()
                        .into_iter()
                        .partition(|it| it.in_named_input);
                    (answer.remarks).extend(Diagnostic::of_problems(Level::Warning, &warnings));
                    (answer.remarks).extend(Diagnostic::of_problems(Level::Error, &errors));
                }
                Err(Error::Cancelled) => bail!(Error::Cancelled),
                Err(error) => answer.tell(Level::Error, error),
            }
            call.connection.close();
        }
        let listed = Rows::of_texts(["path", "status", "key"], &rows);
        (answer.sections)
            .extend((!rows.is_empty()).then(|| Section::new("rows", Layout::Table, listed)));
        Ok(())
    }
}
