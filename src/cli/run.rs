//! What every command over binaries does: open the inputs, run queries, write rows, report problems.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::args::{Common, Format};
use super::output::{Output, UntilClosed, refuse_clashes};
use super::progress::Progress;
use super::{Outcome, tell};
use crate::engine::{self, Access, RowStream, Rows, Session};
use crate::error::{Error, Problem};
use crate::ingest::{Assembly, Work};
use crate::queries::{Call, quote};
use crate::render::{self, Object, RowWriter, Style, markdown_safe, terminal_safe};

/// More warnings than this would scroll the result away.
const MOST_WARNINGS: usize = 10;

/// One command's session and output. Under `--show-sql` it prints each query instead of running it,
/// gives no rows back, and drops all else that is written to it.
pub struct Run {
    pub session: Session,
    pub format: Format,
    pub style: Style,
    pub shows_sql: bool,
    out: Output,
    work: Arc<Work>,
    shows_stats: bool,
    has_section: bool,
    progress: Progress,
}

impl Run {
    /// With no inputs, the current folder is read if a query needs it.
    pub fn start(inputs: &[PathBuf], common: &Common) -> Result<Self> {
        Self::start_with_caps(inputs, common, Assembly::default().caps)
    }

    /// As [`Run::start`], assembling each PTX file once under each of these register caps.
    pub fn start_with_caps(
        inputs: &[PathBuf],
        common: &Common,
        caps: Vec<Option<u32>>,
    ) -> Result<Self> {
        let work = Arc::<Work>::default();
        let read = inputs.iter().cloned().chain(common.further_inputs());
        refuse_clashes(common.output.output.as_deref(), read)?;
        let out = Output::open(common.output.output.as_deref())?;
        let mut run = Self {
            session: Session::new(work.clone(), common.memory_limit)?,
            format: common.output.format(),
            style: out.style(&common.output),
            shows_sql: common.show_sql,
            out,
            progress: Progress::start(work.clone()),
            work,
            shows_stats: common.stats,
            has_section: false,
        };
        let targets = common.scope.arch.iter().map(|arch| arch.0).collect();
        run.session.assembly = Assembly { targets, caps };
        if !inputs.is_empty() && !run.shows_sql {
            run.session.reopen(inputs)?;
        }
        let mut attached = BTreeMap::<_, Vec<_>>::new();
        for given in &common.attach {
            attached
                .entry(&given.name)
                .or_default()
                .push(PathBuf::from(&given.value));
        }
        for (name, inputs) in attached {
            run.attach(name, &inputs)?;
        }
        run.session.set_scope(common.scope.scope());
        if run.shows_sql {
            let settings = run.settings_sql();
            run.out.write_all(settings.as_bytes())?;
        }
        Ok(run)
    }

    /// For a command whose empty answer must not mean that it looked at nothing.
    pub fn require_code(&mut self, takes_ptx: bool) -> Result<()> {
        let judged = Call::stock("advise/judged")?.with("ptx", takes_ptx);
        if !self.shows_sql && self.fetch(&judged)?.is_empty() {
            report_problems(&self.session, |problem| problem.in_named_input);
            let ptx = if takes_ptx { ", or PTX without it" } else { "" };
            bail!("no function matches that can be judged: machine code for sm_70 or later{ptx}");
        }
        Ok(())
    }

    /// With two inputs, as `old` and `new`.
    pub fn start_with_sides(old: &Path, new: &Path, common: &Common) -> Result<Self> {
        let mut run = Self::start(&[], common)?;
        run.attach("old", &[old.to_owned()])?;
        run.attach("new", &[new.to_owned()])?;
        Ok(run)
    }

    /// The statements that put the present scope into effect.
    pub fn settings_sql(&self) -> String {
        let statement =
            |(name, value): (_, String)| format!("set cuxray.{name} = {};\n", quote(&value));
        self.session.scope().settings().map(statement).collect()
    }

    /// Whether these tables can be read. If not, warns that the output lacks `what`.
    pub fn has_tables(&self, tables: &[&str], what: &str) -> bool {
        let lacking = tables.iter().find(|table| self.session.lacks(table));
        if let Some(table) = lacking {
            let block = self
                .session
                .scope()
                .launch
                .block
                .map_or("", |_| " for this block");
            let why = format!("the export has no `{table}` table{block}, so {what} are left out");
            tell("warning", why);
        }
        lacking.is_none()
    }

    fn attach(&mut self, name: &str, inputs: &[PathBuf]) -> Result<()> {
        if name.eq_ignore_ascii_case(engine::MAIN) {
            bail!("`{name}` is the name of the inputs themselves; attach under another");
        }
        refuse_clashes(self.out.path(), inputs)?;
        match self.shows_sql {
            true => writeln!(self.out, "-- Needs --attach {}=INPUT", terminal_safe(name))?,
            false => self.session.attach(name, inputs)?,
        }
        Ok(())
    }

    /// Writes the rows of each statement as they arrive, in the chosen format. Returns their number.
    pub fn stream(&mut self, call: &Call) -> Result<usize> {
        let (format, mut count) = (self.row_format()?, 0);
        for statement in self.statements(call, &call.sql()?)? {
            let rows = self
                .session
                .execute(statement, Access::Full)
                .map_err(|error| named(call, error))?;
            let schema = rows.schema();
            if schema.fields().is_empty() {
                rows.into_rows()?;
                continue;
            }
            if std::mem::replace(&mut self.has_section, true)
                && matches!(self.format, Format::Table | Format::Markdown)
            {
                writeln!(self.out)?;
            }
            let counted =
                rows.inspect(|batch| count += batch.as_ref().map_or(0, RecordBatch::num_rows));
            write_rows(&mut self.out, format, self.style, schema, counted)?;
        }
        Ok(count)
    }

    /// Hands the batches to `write` as they arrive, until they end or nobody reads any more.
    pub fn each_batch(
        &mut self,
        call: &Call,
        mut write: impl FnMut(&RecordBatch, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        for statement in self.statements(call, &call.sql()?)? {
            let rows = self.session.execute(statement, Access::Full);
            for batch in rows.map_err(|error| named(call, error))? {
                write(&batch?, &mut self.out)?;
                if self.out.is_closed() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The rows of the last statement.
    pub fn fetch(&mut self, call: &Call) -> Result<Rows> {
        self.fetch_sql(call, &call.sql()?)
    }

    /// As [`Run::fetch`] for each, all at once. None may set or create anything.
    pub fn fetch_together(&mut self, calls: &[Call]) -> Result<Vec<Rows>> {
        let mut scripts = Vec::new();
        for call in calls {
            scripts.push(self.statements(call, &call.sql()?)?);
        }
        let results = calls.iter().zip(self.session.query_together(scripts));
        results
            .map(|(call, rows)| Ok(rows.map_err(|error| named(call, error))?))
            .collect()
    }

    /// As [`Run::fetch`], with each row as a JSON object.
    pub fn objects(&mut self, call: &Call) -> Result<Vec<Object>> {
        Ok(render::objects(&self.fetch(call)?.batches))
    }

    /// Keeps a one-statement query's rows as a table, so that several others share one scan.
    pub fn materialize(&mut self, table: &str, call: &Call) -> Result<()> {
        self.fetch_sql(call, &format!("create table {table} as\n{}", call.sql()?))
            .map(drop)
    }

    /// From now on, tables hold only the functions that these rows name by `function_id`.
    pub fn narrow_to(&mut self, rows: &[Object]) {
        let mut scope = self.session.scope();
        let ids = rows.iter().filter_map(|row| row["function_id"].as_i64());
        scope.functions = Some(ids.collect());
        self.session.set_scope(scope);
    }

    /// A query's rows under a heading, or nothing if it has none. For a table or Markdown.
    pub fn section(&mut self, title: &str, call: &Call) -> Result<()> {
        let rows = self.fetch(call)?;
        if !rows.is_empty() {
            self.heading(title)?;
            self.write_rows(rows)?;
        }
        Ok(())
    }

    pub fn heading(&mut self, title: &str) -> Result<()> {
        let gap = if std::mem::replace(&mut self.has_section, true) {
            "\n"
        } else {
            ""
        };
        match self.format {
            Format::Markdown => writeln!(self, "{gap}### {}\n", markdown_safe(title))?,
            _ if self.style.color => {
                writeln!(self, "{gap}\x1b[1;36m{}\x1b[0m", terminal_safe(title))?
            }
            _ => writeln!(self, "{gap}{}", terminal_safe(title))?,
        }
        Ok(())
    }

    pub fn write_rows(&mut self, rows: Rows) -> Result<()> {
        let format = self.row_format()?;
        match self.shows_sql {
            true => Ok(()),
            false => write_rows(
                &mut self.out,
                format,
                self.style,
                rows.schema,
                rows.batches.into_iter().map(Ok),
            ),
        }
    }

    pub fn write_json(&mut self, document: &impl serde::Serialize) -> Result<()> {
        let text = render::json_document(document)?;
        Ok(writeln!(self, "{text}")?)
    }

    /// Puts the output in place and reports the problems met. One in a named input is an error.
    pub fn finish(self) -> Result<Outcome> {
        self.finish_where(|problem| problem.in_named_input)
    }

    /// As [`Run::finish`], for a command that decides for itself which problems are errors.
    pub fn finish_where(self, is_error: fn(&Problem) -> bool) -> Result<Outcome> {
        drop(self.progress);
        self.out.commit()?;
        let outcome = report_problems(&self.session, is_error);
        if self.session.has_empty_input() {
            tell("warning", "no CUDA code was found in the folder");
        }
        if self.shows_stats {
            let (images, functions) = (
                self.work.images_read.get(),
                self.work.functions_analysed.get(),
            );
            tell(
                "stats",
                format_args!("{images} images read, {functions} functions analysed"),
            );
        }
        // Unmapping a large library takes longer than the process has left to live.
        std::mem::forget(self.session);
        Ok(outcome)
    }

    fn fetch_sql(&mut self, call: &Call, sql: &str) -> Result<Rows> {
        let mut last = Rows::default();
        for statement in self.statements(call, sql)? {
            let rows = self
                .session
                .execute(statement, Access::Full)
                .and_then(RowStream::into_rows);
            last = rows.map_err(|error| named(call, error))?;
        }
        Ok(last)
    }

    /// The statements to run: none if they are only to be shown.
    fn statements(&mut self, call: &Call, sql: &str) -> Result<Vec<engine::Statement>> {
        let statements = engine::parse(sql).map_err(|error| named(call, error))?;
        if statements.is_empty() {
            bail!(call.query.error("there is no SQL statement"));
        }
        if !self.shows_sql {
            return Ok(statements);
        }
        let sql = sql.trim_end();
        let in_comment = sql
            .lines()
            .next_back()
            .is_some_and(|last| last.contains("--"));
        writeln!(
            self.out,
            "{sql}{}\n",
            if in_comment {
                "\n;"
            } else if sql.ends_with(';') {
                ""
            } else {
                ";"
            }
        )?;
        Ok(Vec::new())
    }

    fn row_format(&self) -> Result<render::Format> {
        let name = format!("{:?}", self.format).to_lowercase();
        self.format
            .of_rows()
            .with_context(|| format!("this command does not write {name}; choose a --format"))
    }
}

impl Write for Run {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.shows_sql {
            Ok(bytes.len())
        } else {
            self.out.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Prints the problems met.
pub fn report_problems(session: &Session, is_error: fn(&Problem) -> bool) -> Outcome {
    let (errors, warnings): (Vec<_>, Vec<_>) = session.problems().into_iter().partition(is_error);
    tell_problems("warning", &warnings);
    tell_problems("error", &errors);
    if errors.is_empty() {
        Outcome::Fine
    } else {
        Outcome::CouldNotTell
    }
}

pub fn tell_problems(level: &str, problems: &[Problem]) {
    for problem in problems.iter().take(MOST_WARNINGS) {
        tell(level, problem);
    }
    if let more @ 1.. = problems.len().saturating_sub(MOST_WARNINGS) {
        let rest = format_args!("and {more} more; `select * from problems` lists them");
        tell(level, rest);
    }
}

/// Writes batches until they end or nobody reads any more.
pub fn write_rows(
    out: &mut Output,
    format: render::Format,
    style: Style,
    schema: SchemaRef,
    mut batches: impl Iterator<Item = Result<RecordBatch, Error>>,
) -> Result<()> {
    let mut out = UntilClosed(out);
    let mut writer = RowWriter::new(format, schema, style, &mut out);
    let written = batches
        .try_for_each(|batch| anyhow::Ok(writer.write(&batch?)?))
        .and_then(|()| Ok(writer.finish()?));
    match written {
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            Ok(())
        }
        other => other,
    }
}

/// Says which query a mistake is in.
fn named(call: &Call, error: Error) -> Error {
    match error {
        Error::Query(why) => call.query.error(why),
        other => other,
    }
}
