//! `cuxray repl`: SQL at a prompt, over inputs that are opened once.

mod commands;
mod complete;
mod editor;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::args::{Common, OutputArgs};
use super::output::Output;
use super::progress::Progress;
use super::run::{Run, tell_problems, write_rows};
use super::{Outcome, tell};
use crate::engine::{self, Access, Session};
use crate::error::{Error, Problem};
use crate::ingest::Work;
use crate::queries::{Argument, Call, Query};
use crate::render::Format;
use crate::units::counted;
use complete::Vocabulary;
use editor::Editor;

#[derive(clap::Args)]
#[command(mut_arg("output", |arg| arg.hide(true)), mut_arg("show_sql", |arg| arg.hide(true)))]
#[command(after_help = "History is kept in ~/.cuxray_history, or where CUXRAY_HISTORY says.")]
pub struct Args {
    /// Binaries, wheels, archives or folders [default: the current folder]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<Outcome> {
    if args.common.output.output.is_some() || args.common.show_sql {
        bail!("the prompt has no --output or --show-sql; `copy (QUERY) to 'FILE'` writes a file");
    }
    let session = Run::start(&args.inputs, &args.common)?.session;
    let mut repl = Repl {
        work: session.work().clone(),
        session,
        output: args.common.output,
        shows_stats: args.common.stats,
        is_interactive: io::stdin().is_terminal(),
        reported: BTreeSet::new(),
        outcome: Outcome::Fine,
        is_over: false,
    };
    repl.report_problems();
    if repl.is_interactive {
        repl.converse()?;
        return Ok(Outcome::Fine);
    }
    repl.follow_script()?;
    Ok(repl.outcome)
}

struct Repl {
    session: Session,
    work: Arc<Work>,
    output: OutputArgs,
    shows_stats: bool,
    is_interactive: bool,
    reported: BTreeSet<Problem>,
    /// What a script's exit code will be.
    outcome: Outcome,
    is_over: bool,
}

impl Repl {
    fn converse(&mut self) -> Result<()> {
        self.session.stop_on_interrupt();
        let mut editor = Editor::new(Output::open(None)?.style(&self.output).color)?;
        eprintln!(
            "cuxray {}. End SQL with `;`. Tab completes; .help says more.",
            env!("CARGO_PKG_VERSION")
        );
        while !self.is_over {
            let vocabulary = Vocabulary {
                tables: self.session.columns_by_table(),
                functions: self.session.function_names(),
            };
            match editor.read(vocabulary)? {
                Some(entry) => self.answer(&entry),
                None => break,
            }
        }
        Ok(())
    }

    /// Standard input is a pipe or a file, whose last statement may lack its `;`.
    fn follow_script(&mut self) -> Result<()> {
        let mut entry = String::new();
        for line in io::stdin().lines() {
            entry.extend([line?.as_str(), "\n"]);
            // A header belongs to the statement below it.
            let is_header = entry.lines().all(|line| line.starts_with("--"));
            if !is_header && editor::is_complete(&entry) {
                self.answer(&std::mem::take(&mut entry));
            }
            if self.is_over {
                break;
            }
        }
        self.answer(&entry);
        Ok(())
    }

    fn answer(&mut self, entry: &str) {
        let progress = Progress::start(self.work.clone());
        let answered = match commands::split(entry) {
            Some((name, arguments)) => self.command(name, arguments),
            None => self.query(Query::parse("", entry), &[]),
        };
        drop(progress);
        if let Err(error) = answered {
            self.outcome = Outcome::CouldNotTell;
            match error.downcast_ref() {
                // The terminal has echoed `^C` on this line.
                Some(Error::Cancelled) => eprintln!("\ncancelled"),
                _ => tell("error", format_args!("{error:#}")),
            }
        }
        self.report_problems();
    }

    fn query(&mut self, query: Result<Query, Error>, params: &[Argument]) -> Result<()> {
        let format = self.output.format().of_rows().unwrap_or(Format::Table);
        let images_before = self.work.images_read.get();
        let functions_before = self.work.functions_analysed.get();
        for statement in engine::parse(&Call::new(query?).with_all(params).sql()?)? {
            let started = std::time::Instant::now();
            let rows = self.session.execute(statement, Access::Full)?;
            let schema = rows.schema();
            if schema.fields().is_empty() {
                rows.into_rows()?;
                continue;
            }
            // Opened each time, since the window may have changed its width.
            let mut out = Output::open(None)?;
            let (style, mut count) = (out.style(&self.output), 0);
            let rows = rows.inspect(|batch| count += batch.as_ref().map_or(0, |b| b.num_rows()));
            write_rows(&mut out, format, style, schema, rows)?;
            if self.is_interactive {
                let seconds = started.elapsed().as_secs_f64();
                writeln!(out, "({}, {seconds:.2} s)\n", counted(count, "row"))?;
            }
            self.is_over |= out.is_closed();
        }
        let images = self.work.images_read.get() - images_before;
        let functions = self.work.functions_analysed.get() - functions_before;
        if self.shows_stats && images + functions > 0 {
            let work = format_args!("{images} images read, {functions} functions analysed");
            tell("stats", work);
        }
        Ok(())
    }

    /// Tells of each problem once.
    fn report_problems(&mut self) {
        let mut problems = self.session.problems();
        problems.retain(|problem| self.reported.insert(problem.clone()));
        if problems.iter().any(|problem| problem.in_named_input) {
            self.outcome = Outcome::CouldNotTell;
        }
        tell_problems("warning", &problems);
    }
}
